! Part of worldgate_cell: searches among the ghosts. Each result lasts until the same procedure is
! called again.

! The same cell, but its ghosts are those of a kind, and its neighbours are chosen by a rule. The
! defaults are the cell's own kind and WG_WITHIN_RADIUS. WG_NEAREST needs a `count`, and looks
! `within` the space's radius unless that is given. Several queries can be in use at once.
function query(self, kind, rule, count, within) result(others)
    class(wg_cell_t), intent(inout), target :: self
    integer, intent(in), optional :: kind, rule, count
    real(c_double), intent(in), optional :: within
    type(wg_cell_t), pointer :: others
    type(wg_query), target :: wanted
    type(c_ptr), target :: view
    integer :: status, chosen
    chosen = self%kind
    if (present(kind)) chosen = kind
    if (present(rule)) wanted%rule = int(rule, c_int32_t)
    if (present(count)) wanted%count = int(max(count, 0), c_size_t)
    if (wanted%rule == WG_NEAREST) wanted%within = self%head%view%radius
    if (present(within)) wanted%within = within
    status = check_kind(self%kinds, chosen)
    if (wanted%rule /= WG_NEAREST .and. (present(count) .or. present(within))) then
        status = refuse('only a query for WG_NEAREST has count and within')
    end if
    if (status == WG_OK) then
        wanted%kind = int(chosen - 1, c_int32_t)
        status = wg_cell_query(c_loc(self%view), c_loc(wanted), c_loc(view))
    end if
    call require(self, status)
    others => self%head
    if (status == WG_OK) others => cell_with_view(self%head, view)
end function

! The cell in the list that has a query's view. If there is none, a free one or a new one takes it.
function cell_with_view(head, view) result(cell)
    type(wg_cell_t), pointer, intent(in) :: head
    type(c_ptr), intent(in) :: view
    type(wg_cell_t), pointer :: cell
    cell => head
    do while (associated(cell%view))
        if (c_associated(view, c_loc(cell%view))) return
        if (.not. associated(cell%next)) allocate (cell%next)
        cell => cell%next
    end do
    cell%head => head
    cell%world = head%world
    cell%fields => head%fields
    cell%kinds => head%kinds
    cell%grid => head%grid
    call take_view(cell, view)
end function

! The slots of exactly the neighbours of one entity. Taking rows in order is fastest.
function neighbours(self, row) result(slots)
    class(wg_cell_t), intent(inout), target :: self
    integer, intent(in) :: row
    integer, pointer, contiguous :: slots(:)
    type(wg_slots), target :: found
    integer :: status
    if (in_range(self, 'row', row, self%count)) then
        status = wg_cell_neighbours(c_loc(self%view), int(row - 1, c_size_t), c_loc(found))
        if (status /= WG_OK) call require(self, status)
    end if
    call count_from_1(found, self%near)
    slots => self%near(:found%count)
end function

! The slots of exactly the entities within `radius` of any point. The point is wrapped into the
! periodic box, where the ghosts are.
function around(self, point, radius) result(slots)
    class(wg_cell_t), intent(inout), target :: self
    real(c_double), intent(inout), contiguous, target :: point(:)
    real(c_double), intent(in) :: radius
    integer, pointer, contiguous :: slots(:)
    type(wg_slots), target :: found
    integer :: status
    status = check_positions([size(point), 1], int(self%view%dimensions), 1)
    if (status == WG_OK) then
        status = wg_cell_around(c_loc(self%view), c_loc(point), radius, c_loc(found))
    end if
    call require(self, status)
    call count_from_1(found, self%about)
    slots => self%about(:found%count)
end function

! The slots of up to `count` entities that are `within` a distance of any point. The nearest come
! first. The point is wrapped as by `around`.
function nearest_to(self, point, count, within) result(slots)
    class(wg_cell_t), intent(inout), target :: self
    real(c_double), intent(inout), contiguous, target :: point(:)
    integer, intent(in) :: count
    real(c_double), intent(in) :: within
    integer, pointer, contiguous :: slots(:)
    type(wg_slots), target :: found
    integer :: status
    status = check_positions([size(point), 1], int(self%view%dimensions), 1)
    if (status == WG_OK) then
        status = wg_cell_nearest(c_loc(self%view), c_loc(point), int(max(count, 0), c_size_t), &
                                 within, c_loc(found))
    end if
    call require(self, status)
    call count_from_1(found, self%closest)
    slots => self%closest(:found%count)
end function

! Gives the number of blocks that the cell's entities make.
integer function block_count(self)
    class(wg_cell_t), intent(inout) :: self
    integer(c_size_t), target :: count
    count = 0
    call require(self, int(wg_cell_block_count(c_loc(self%view), c_loc(count))))
    block_count = int(count)
end function

! Taking blocks in order is fastest.
subroutine read_block(self, number, lanes)
    class(wg_cell_t), intent(inout), target :: self
    integer, intent(in) :: number
    type(wg_block_t), intent(out) :: lanes
    type(wg_block), target :: found
    integer :: status
    status = wg_cell_block(c_loc(self%view), int(number - 1, c_size_t), c_loc(found))
    if (status /= WG_OK) then
        if (in_range(self, 'block', number, block_count(self))) call require(self, status)
    end if
    lanes%position = found%position
    lanes%slots = found%slots + 1
    lanes%first = int(found%first) + 1
    lanes%count = int(found%count)
    call count_from_1(found%candidates, self%candidates)
    lanes%candidates => self%candidates(:found%candidates%count)
end subroutine

! Columns that began at 0 would save this copy, but Fortran shifts their bounds back to 1 without
! a word when they are passed on.
subroutine count_from_1(found, slots)
    type(wg_slots), intent(in) :: found
    integer, allocatable, intent(inout) :: slots(:)
    integer(c_int32_t), pointer, contiguous :: from_0(:)
    integer :: count
    count = int(found%count)
    if (count == 0) return
    if (size(slots) < count) then
        deallocate (slots)
        allocate (slots(2*count))
    end if
    call c_f_pointer(found%slots, from_0, [count])
    call add_1(count, from_0, slots)
end subroutine

! Lists are short and vary in length, so a plain loop would spend its time on wrongly guessed
! branches. Here up to 32 slots take the same path, in pieces that may overlap.
pure subroutine add_1(count, from, to)
    integer, value :: count
    integer(c_int32_t), intent(in) :: from(count)
    integer, intent(out) :: to(count)
    integer :: done, piece, at
    if (count < 8) then
        to = from + 1
        return
    end if
    do done = 0, count - 1, 32
        do piece = 0, 24, 8
            at = min(done + piece, count - 8)
            to(at + 1:at + 8) = from(at + 1:at + 8) + 1
        end do
    end do
end subroutine
