! Part of worldgate_space: which entities there are, and where.

! Every id, or those of one kind, ascending.
integer function all_ids(self, ids, kind) result(status)
    class(wg_space_t), intent(in) :: self
    integer(c_int64_t), allocatable, intent(out) :: ids(:)
    integer, intent(in), optional :: kind
    integer(c_int32_t) :: number
    if (present(kind)) then
        status = kind_from_0(self, kind, number)
        if (status == WG_OK) status = list_ids(self, ids, number)
    else
        status = list_ids(self, ids)
    end if
end function

! Lists all ids, those of the kind that C gives this `number`, or those of that kind in a region.
! Another thread may spawn or remove between two calls, so it asks until the whole list has fitted.
integer function list_ids(self, ids, number, region) result(status)
    class(wg_space_t), intent(in) :: self
    integer(c_int64_t), allocatable, intent(out) :: ids(:)
    integer(c_int32_t), intent(in), optional :: number
    type(wg_address), intent(in), optional, target :: region
    integer(c_int64_t), allocatable, target :: room(:)
    integer(c_size_t), target :: count
    integer(c_size_t) :: capacity
    capacity = 64
    do
        allocate (room(capacity))
        if (present(region)) then
            status = wg_space_ids_in(self%handle, number, c_loc(region), c_loc(room), capacity, &
                                     c_loc(count))
        else if (present(number)) then
            status = wg_space_ids_of_kind(self%handle, number, c_loc(room), capacity, c_loc(count))
        else
            status = wg_space_ids(self%handle, c_loc(room), capacity, c_loc(count))
        end if
        if (status /= WG_OK) return
        if (count <= capacity) exit
        capacity = count
        deallocate (room)
    end do
    ids = room(:count)
end function

! The kind of each entity.
integer function kinds_of(self, ids, kinds) result(status)
    class(wg_space_t), intent(in) :: self
    integer(c_int64_t), intent(in), contiguous, target :: ids(:)
    integer, allocatable, intent(out) :: kinds(:)
    integer(c_int32_t), allocatable, target :: from_0(:)
    allocate (from_0(size(ids) + 1))
    status = wg_space_kinds_of(self%handle, size(ids, kind=c_size_t), c_loc(ids), c_loc(from_0))
    if (status == WG_OK) kinds = from_0(:size(ids)) + 1
end function

! The ascending ids of a kind's entities that are in a ball or a box.
integer function ids_in(self, region, ids, kind) result(status)
    class(wg_space_t), intent(in) :: self
    type(wg_address), intent(in) :: region
    integer(c_int64_t), allocatable, intent(out) :: ids(:)
    integer, intent(in), optional :: kind
    integer(c_int32_t) :: number
    status = kind_from_0(self, kind, number)
    if (status == WG_OK) status = list_ids(self, ids, number, region)
end function

! The ids of up to `count` entities of a kind that are `within` a distance of a point. The nearest
! come first.
integer function nearest_ids(self, point, count, within, ids, kind) result(status)
    class(wg_space_t), intent(in) :: self
    real(c_double), intent(in), contiguous, target :: point(:)
    integer, intent(in) :: count
    real(c_double), intent(in) :: within
    integer(c_int64_t), allocatable, intent(out) :: ids(:)
    integer, intent(in), optional :: kind
    integer(c_int64_t), allocatable, target :: room(:)
    integer(c_size_t), target :: found
    integer(c_size_t) :: most
    integer(c_int32_t) :: number
    status = kind_from_0(self, kind, number)
    if (status == WG_OK) status = check_positions([size(point), 1], self%setting%dimensions, 1)
    if (status == WG_OK) status = wg_space_ids(self%handle, c_null_ptr, 0_c_size_t, c_loc(found))
    if (status /= WG_OK) return
    most = min(int(max(count, 0), c_size_t), found)
    allocate (room(most + 1))
    status = wg_space_nearest(self%handle, number, c_loc(point), within, c_loc(room), most, &
                              c_loc(found))
    if (status == WG_OK) ids = room(:found)
end function
