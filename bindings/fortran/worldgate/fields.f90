! The fields that a user declares, and values for them on their way in.
module worldgate_fields
    use worldgate_c
    use worldgate_text
    implicit none
    private
    public :: check_field, check_values, check_positions, addresses_of

    ! Plain data that every entity has. A field is known by its place in the list, from 1.
    type, public :: wg_field_t
        character(256) :: name
        integer :: scalar = WG_F64
        ! Scalars in one value.
        integer :: count = 1
        ! Whether neighbours may read it.
        logical :: shared = .false.
    end type

    type :: given_t
        integer :: field, scalar, length
        integer(c_int8_t), allocatable :: bytes(:)
    end type

    ! Copies of the values of some fields, for some entities.
    type, public :: wg_values_t
        type(given_t), allocatable, private :: given(:)
    contains
        procedure, non_overridable, private :: set_real64, set_real32, set_int64, set_int32
        ! Copies the values of one field, in place of any that it has been given before.
        generic :: set => set_real64, set_real32, set_int64, set_int32
    end type

contains

    subroutine set_real64(self, field, values)
        class(wg_values_t), intent(inout) :: self
        integer, intent(in) :: field
        real(c_double), intent(in) :: values(:)
        call keep(self, field, int(WG_F64), size(values), transfer(values, [0_c_int8_t]))
    end subroutine

    subroutine set_real32(self, field, values)
        class(wg_values_t), intent(inout) :: self
        integer, intent(in) :: field
        real(c_float), intent(in) :: values(:)
        call keep(self, field, int(WG_F32), size(values), transfer(values, [0_c_int8_t]))
    end subroutine

    subroutine set_int64(self, field, values)
        class(wg_values_t), intent(inout) :: self
        integer, intent(in) :: field
        integer(c_int64_t), intent(in) :: values(:)
        call keep(self, field, int(WG_I64), size(values), transfer(values, [0_c_int8_t]))
    end subroutine

    subroutine set_int32(self, field, values)
        class(wg_values_t), intent(inout) :: self
        integer, intent(in) :: field
        integer(c_int32_t), intent(in) :: values(:)
        call keep(self, field, int(WG_I32), size(values), transfer(values, [0_c_int8_t]))
    end subroutine

    subroutine keep(self, field, scalar, length, bytes)
        class(wg_values_t), intent(inout) :: self
        integer, intent(in) :: field, scalar, length
        integer(c_int8_t), intent(in) :: bytes(:)
        type(given_t), allocatable :: longer(:)
        integer :: place
        if (.not. allocated(self%given)) allocate (self%given(0))
        do place = 1, size(self%given)
            if (self%given(place)%field == field) exit
        end do
        if (place > size(self%given)) then
            allocate (longer(place))
            longer(:place - 1) = self%given
            call move_alloc(longer, self%given)
        end if
        self%given(place)%field = field
        self%given(place)%scalar = scalar
        self%given(place)%length = length
        self%given(place)%bytes = bytes
    end subroutine

    ! C takes bare addresses, so types and sizes can be checked only here.
    integer function check_field(fields, field, scalar) result(status)
        type(wg_field_t), intent(in) :: fields(:)
        integer, intent(in) :: field, scalar
        status = WG_OK
        if (field < 1 .or. field > size(fields)) then
            status = refuse('the space has no field '//decimal(field))
        else if (fields(field)%scalar /= scalar) then
            status = refuse('field "'//trim(fields(field)%name)//'" has another type or kind')
        end if
    end function

    integer function check_values(fields, field, scalar, length, entities) result(status)
        type(wg_field_t), intent(in) :: fields(:)
        integer, intent(in) :: field, scalar, length, entities
        status = check_field(fields, field, scalar)
        if (status /= WG_OK) return
        if (length == int(entities, c_int64_t)*fields(field)%count) return
        status = refuse('field "'//trim(fields(field)%name)//'" needs '// &
                        trim(decimal(fields(field)%count))//' values for each of '// &
                        trim(decimal(entities))//' entities, but has '//decimal(length))
    end function

    integer function check_positions(extents, dimensions, entities) result(status)
        integer, intent(in) :: extents(2), dimensions, entities
        status = WG_OK
        if (all(extents == [dimensions, entities])) return
        status = refuse('positions must have the shape ('//trim(decimal(dimensions))//', '// &
                        trim(decimal(entities))//')')
    end function

    ! Sets one address for each field, which is null if no values are given for it.
    integer function addresses_of(values, fields, entities, addresses) result(status)
        type(wg_values_t), intent(in), optional, target :: values
        type(wg_field_t), intent(in) :: fields(:)
        integer, intent(in) :: entities
        type(c_ptr), intent(out) :: addresses(:)
        type(given_t), pointer :: given
        integer :: place
        status = WG_OK
        addresses = c_null_ptr
        if (.not. present(values)) return
        if (.not. allocated(values%given)) return
        do place = 1, size(values%given)
            given => values%given(place)
            status = check_values(fields, given%field, given%scalar, given%length, entities)
            if (status /= WG_OK) return
            if (entities > 0) addresses(given%field) = c_loc(given%bytes)
        end do
    end function

end module worldgate_fields
