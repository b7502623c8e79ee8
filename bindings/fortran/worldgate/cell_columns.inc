! Part of worldgate_cell: columns as array pointers. Those of ghosts are indexed by slot, hold every
! entity as it was before this pass, and must not be written.

! Gives the entities' ids, by row.
function ids(self)
    class(wg_cell_t), intent(in) :: self
    integer(c_int64_t), pointer, contiguous :: ids(:)
    call c_f_pointer(self%view%ids, ids, [self%count])
end function

! Gives the ghosts' ids, by slot.
function ghost_ids(self)
    class(wg_cell_t), intent(in) :: self
    integer(c_int64_t), pointer, contiguous :: ghost_ids(:)
    call c_f_pointer(self%view%ghost_ids, ghost_ids, [self%view%ghost_count])
end function

! Gives the entities' coordinates along an axis. Writing to them moves the entities.
function position(self, axis)
    class(wg_cell_t), intent(inout), target :: self
    integer, intent(in) :: axis
    real(c_double), pointer, contiguous :: position(:)
    call c_f_pointer(axis_of(self, self%view%position, axis), position, [self%count])
end function

! Gives the ghosts' coordinates along an axis. The offset to a neighbour is a plain difference.
function ghost_position(self, axis) result(column)
    class(wg_cell_t), intent(inout), target :: self
    integer, intent(in) :: axis
    real(c_double), pointer, contiguous :: column(:)
    call c_f_pointer(axis_of(self, self%view%ghost_position, axis), column, [self%view%ghost_count])
end function

type(c_ptr) function axis_of(self, axes, axis)
    class(wg_cell_t), intent(inout), target :: self
    type(c_ptr), intent(in) :: axes(3)
    integer, intent(in) :: axis
    if (in_range(self, 'axis', axis, int(self%view%dimensions))) then
        axis_of = axes(axis)
    else
        axis_of = spare(self)
    end if
end function

subroutine own_real64(self, field, values)
    class(wg_cell_t), intent(inout), target :: self
    integer, intent(in) :: field
    real(c_double), pointer, contiguous, intent(out) :: values(:)
    call c_f_pointer(column_of(self, field, int(WG_F64), .false.), values, &
                     extent(self, field, .false.))
end subroutine

subroutine own_real32(self, field, values)
    class(wg_cell_t), intent(inout), target :: self
    integer, intent(in) :: field
    real(c_float), pointer, contiguous, intent(out) :: values(:)
    call c_f_pointer(column_of(self, field, int(WG_F32), .false.), values, &
                     extent(self, field, .false.))
end subroutine

subroutine own_int64(self, field, values)
    class(wg_cell_t), intent(inout), target :: self
    integer, intent(in) :: field
    integer(c_int64_t), pointer, contiguous, intent(out) :: values(:)
    call c_f_pointer(column_of(self, field, int(WG_I64), .false.), values, &
                     extent(self, field, .false.))
end subroutine

subroutine own_int32(self, field, values)
    class(wg_cell_t), intent(inout), target :: self
    integer, intent(in) :: field
    integer(c_int32_t), pointer, contiguous, intent(out) :: values(:)
    call c_f_pointer(column_of(self, field, int(WG_I32), .false.), values, &
                     extent(self, field, .false.))
end subroutine

subroutine ghost_real64(self, field, values)
    class(wg_cell_t), intent(inout), target :: self
    integer, intent(in) :: field
    real(c_double), pointer, contiguous, intent(out) :: values(:)
    call c_f_pointer(column_of(self, field, int(WG_F64), .true.), values, &
                     extent(self, field, .true.))
end subroutine

subroutine ghost_real32(self, field, values)
    class(wg_cell_t), intent(inout), target :: self
    integer, intent(in) :: field
    real(c_float), pointer, contiguous, intent(out) :: values(:)
    call c_f_pointer(column_of(self, field, int(WG_F32), .true.), values, &
                     extent(self, field, .true.))
end subroutine

subroutine ghost_int64(self, field, values)
    class(wg_cell_t), intent(inout), target :: self
    integer, intent(in) :: field
    integer(c_int64_t), pointer, contiguous, intent(out) :: values(:)
    call c_f_pointer(column_of(self, field, int(WG_I64), .true.), values, &
                     extent(self, field, .true.))
end subroutine

subroutine ghost_int32(self, field, values)
    class(wg_cell_t), intent(inout), target :: self
    integer, intent(in) :: field
    integer(c_int32_t), pointer, contiguous, intent(out) :: values(:)
    call c_f_pointer(column_of(self, field, int(WG_I32), .true.), values, &
                     extent(self, field, .true.))
end subroutine

function extent(self, field, of_ghosts)
    class(wg_cell_t), intent(in) :: self
    integer, intent(in) :: field
    logical, intent(in) :: of_ghosts
    integer(c_size_t) :: extent(1)
    extent = merge(self%view%ghost_count, self%view%count, of_ghosts)
    if (field >= 1 .and. field <= size(self%fields)) extent = extent*self%fields(field)%count
end function

type(c_ptr) function column_of(self, field, scalar, of_ghosts)
    class(wg_cell_t), intent(inout), target :: self
    integer, intent(in) :: field, scalar
    logical, intent(in) :: of_ghosts
    type(c_ptr), pointer :: columns(:)
    integer :: status
    status = check_field(self%fields, field, scalar)
    if (status == WG_OK) then
        call c_f_pointer(self%view%fields, columns, [size(self%fields)])
        if (of_ghosts) call c_f_pointer(self%view%ghost_fields, columns, [size(self%fields)])
        column_of = columns(field)
        if (c_associated(column_of)) return
        if (of_ghosts) then
            status = refuse('ghosts have field "'//trim(self%fields(field)%name)// &
                            '" only if it is shared, their kind has it and the space has a radius')
        else
            status = refuse('kind "'//trim(self%kinds(self%kind)%name)//'" has no field "'// &
                            trim(self%fields(field)%name)//'"')
        end if
    end if
    call require(self, status)
    column_of = spare(self)
end function

! Room for any column. It stays where it is until cell_tick returns.
type(c_ptr) function spare(self)
    class(wg_cell_t), intent(inout), target :: self
    integer(c_size_t) :: rows
    rows = max(self%view%count, self%view%ghost_count)
    if (.not. allocated(self%spare)) then
        allocate (self%spare(1 + rows*max(1, maxval(self%fields%count))), source=0_c_int64_t)
    end if
    spare = c_loc(self%spare)
end function
