! What cell_tick works on. Rows, slots, axes, fields, blocks, messages and totals count from 1.
!
! A wrong argument fails the World. The call then gives something harmless, so that the callback
! can run to its end with no test after each line.
module worldgate_cell
    use worldgate_c
    use worldgate_text
    use worldgate_fields
    use worldgate_random
    implicit none
    private
    public :: begin_tick

    integer, parameter, public :: max_totals = 1024

    ! One cell in one tick. Every pointer that it gives is valid for this tick only.
    type, public :: wg_cell_t
        ! The entities that the cell owns.
        integer :: count = 0
        integer :: message_count = 0
        ! The cell as C sees it: view%info, view%tick, view%radius and so on.
        type(wg_cell), pointer :: view => null()
        type(c_ptr), private :: world = c_null_ptr
        type(wg_field_t), pointer, private :: fields(:) => null()
        logical, private :: failed = .false.
        ! Slots from 1, for each of the three searches.
        integer, allocatable, private :: near(:), about(:), candidates(:)
        ! Stands in for a column that was asked for wrongly.
        integer(c_int64_t), allocatable, private :: spare(:)
    contains
        procedure, non_overridable :: ids, position, ghost_ids, ghost_position
        procedure, non_overridable :: neighbours, around, block_count, block => read_block
        procedure, non_overridable :: random, random_columns, remove, spawn, send, message
        procedure, non_overridable :: add_to_total, last_total
        procedure, non_overridable, private :: own_real64, own_real32, own_int64, own_int32
        procedure, non_overridable, private :: ghost_real64, ghost_real32, ghost_int64, ghost_int32
        ! A field with several scalars has them side by side, one entity after another.
        generic :: column => own_real64, own_real32, own_int64, own_int32
        generic :: ghost_column => ghost_real64, ghost_real32, ghost_int64, ghost_int32
    end type

    ! Rows `first` to `first + count - 1`, one in each lane. Spare lanes repeat the last.
    type, public :: wg_block_t
        real(c_double) :: position(WG_LANES, 3)
        ! Each lane's own slot.
        integer :: slots(WG_LANES)
        integer :: first, count
        ! Includes every lane's neighbours, until the next block is read.
        integer, pointer, contiguous :: candidates(:)
    end type

    type, public :: wg_message_t
        integer :: row = 0
        logical :: from_host = .false.
        integer(c_int64_t) :: source = 0
        ! For `transfer`.
        integer(c_int8_t), pointer, contiguous :: bytes(:) => null()
    end type

contains

    subroutine begin_tick(cell, view, world, fields)
        type(wg_cell_t), intent(inout) :: cell
        type(c_ptr), intent(in) :: view, world
        type(wg_field_t), intent(in), target :: fields(:)
        call c_f_pointer(view, cell%view)
        cell%count = int(cell%view%count)
        cell%message_count = int(cell%view%message_count)
        cell%world = world
        cell%fields => fields
        if (allocated(cell%near)) return
        allocate (cell%near(64), cell%about(64), cell%candidates(64))
    end subroutine

    ! Fails the World with this thread's last error, once, unless the status is WG_OK.
    subroutine require(self, status)
        class(wg_cell_t), intent(inout) :: self
        integer, intent(in) :: status
        character(:), allocatable :: cause
        if (status == WG_OK .or. self%failed) return
        self%failed = .true.
        call wg_error_message(cause)
        call fail_world(self%world, cause)
    end subroutine

    logical function in_range(self, what, number, last)
        class(wg_cell_t), intent(inout) :: self
        character(*), intent(in) :: what
        integer, intent(in) :: number, last
        in_range = number >= 1 .and. number <= last
        if (.not. in_range) call refuse_number(self, what, number, last)
    end function

    subroutine refuse_number(self, what, number, last)
        class(wg_cell_t), intent(inout) :: self
        character(*), intent(in) :: what
        integer, intent(in) :: number, last
        call require(self, refuse(what//' '//trim(decimal(number))// &
                                  ' is not from 1 to '//decimal(last)))
    end subroutine

    include 'worldgate/cell_columns.inc'
    include 'worldgate/cell_neighbours.inc'

    ! A stream of the entity's. Each call in a tick gives new numbers.
    function random(self, row) result(stream)
        class(wg_cell_t), intent(inout) :: self
        integer, intent(in) :: row
        type(wg_random_t), target :: stream
        integer :: status
        if (.not. in_range(self, 'row', row, self%count)) return
        status = wg_cell_random(c_loc(self%view), int(row - 1, c_size_t), c_loc(stream%stream))
        if (status /= WG_OK) call require(self, status)
    end function

    ! Sets values(row, :) to the first numbers of each entity's stream. It is much faster than a
    ! call for each row. Each `stream` can be drawn once in a tick. The default, 0, is that of
    ! `random`.
    subroutine random_columns(self, values, stream)
        class(wg_cell_t), intent(inout) :: self
        real(c_double), intent(out), contiguous, target :: values(:, :)
        integer, intent(in), optional :: stream
        integer(c_int64_t) :: chosen
        integer :: status
        chosen = 0
        if (present(stream)) chosen = stream
        if (size(values, 1) == self%count) then
            status = wg_cell_random_columns_of(c_loc(self%view), chosen, &
                                               size(values, 2, c_size_t), c_loc(values))
        else
            status = refuse('random_columns needs one row for each entity')
        end if
        if (status /= WG_OK) values = 0
        call require(self, status)
    end subroutine

    ! Removes an entity when the tick ends.
    subroutine remove(self, row)
        class(wg_cell_t), intent(inout) :: self
        integer, intent(in) :: row
        if (.not. in_range(self, 'row', row, self%count)) return
        call require(self, int(wg_cell_remove(c_loc(self%view), int(row - 1, c_size_t))))
    end subroutine

    ! Adds an entity when the tick ends. Fields that are not given are 0.
    subroutine spawn(self, parent_row, at, values)
        class(wg_cell_t), intent(inout) :: self
        integer, intent(in) :: parent_row
        real(c_double), intent(in), contiguous, target :: at(:)
        type(wg_values_t), intent(in), optional, target :: values
        type(c_ptr), target :: addresses(size(self%fields) + 1)
        integer(c_int32_t), target :: parent
        integer :: status
        if (.not. in_range(self, 'row', parent_row, self%count)) return
        parent = int(parent_row - 1, c_int32_t)
        status = check_positions([size(at), 1], int(self%view%dimensions), 1)
        if (status == WG_OK) status = addresses_of(values, self%fields, 1, addresses)
        if (status == WG_OK) status = wg_cell_spawn(c_loc(self%view), 1_c_size_t, c_loc(parent), &
                                                    c_loc(at), c_loc(addresses))
        call require(self, status)
    end subroutine

    ! The message arrives in the next tick.
    subroutine send(self, row, to, bytes)
        class(wg_cell_t), intent(inout) :: self
        integer, intent(in) :: row
        type(wg_address), intent(in), target :: to
        integer(c_int8_t), intent(in), contiguous, target :: bytes(:)
        if (.not. in_range(self, 'row', row, self%count)) return
        call require(self, int(wg_cell_send(c_loc(self%view), int(row - 1, c_size_t), c_loc(to), &
                                            c_loc(bytes), size(bytes, kind=c_size_t))))
    end subroutine

    ! Messages come by row, then the host's, then by source and sequence.
    type(wg_message_t) function message(self, number)
        class(wg_cell_t), intent(inout), target :: self
        integer, intent(in) :: number
        type(wg_message), pointer :: inbox(:)
        if (.not. in_range(self, 'message', number, self%message_count)) then
            message%row = 1
            call c_f_pointer(spare(self), message%bytes, [0])
            return
        end if
        call c_f_pointer(self%view%messages, inbox, [self%message_count])
        message%row = inbox(number)%row + 1
        message%from_host = inbox(number)%from_host /= 0
        message%source = inbox(number)%source
        call c_f_pointer(inbox(number)%data, message%bytes, [inbox(number)%size])
    end function

    subroutine add_to_total(self, number, values)
        class(wg_cell_t), intent(inout) :: self
        integer, intent(in) :: number
        real(c_double), intent(in), contiguous, target :: values(:)
        if (.not. in_range(self, 'total', number, max_totals)) return
        call require(self, int(wg_cell_add_to_total(c_loc(self%view), int(number - 1, c_size_t), &
                                                    c_loc(values), size(values, kind=c_size_t))))
    end subroutine

    ! One of the totals of the tick before.
    function last_total(self, number) result(total)
        class(wg_cell_t), intent(inout) :: self
        integer, intent(in) :: number
        type(wg_total), target :: total
        if (.not. in_range(self, 'total', number, max_totals)) return
        call require(self, int(wg_cell_last_total(c_loc(self%view), int(number - 1, c_size_t), &
                                                  c_loc(total))))
    end function

end module worldgate_cell
