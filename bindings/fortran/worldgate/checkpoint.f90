! Checkpoints: one file with a space, the clock and bytes of the user's own.
module worldgate_checkpoint
    use worldgate_c
    use worldgate_text
    use worldgate_space
    implicit none
    private
    public :: wg_save, wg_restore

contains

    ! Between runs or in the serial phase. After an error the earlier file is whole. `events` is a
    ! handle of the C interface.
    integer function wg_save(path, space, user, events) result(status)
        character(*), intent(in) :: path
        type(wg_space_t), intent(in), optional :: space
        integer(c_int8_t), intent(in), optional :: user(:)
        type(c_ptr), intent(in), optional :: events
        character(len(path) + 1, c_char), target :: name
        integer(c_int8_t), allocatable, target :: bytes(:)
        type(c_ptr) :: parts(2)
        status = find_parts(space, events, parts)
        if (status /= WG_OK) return
        name = to_c(path)
        ! An empty array has no address.
        allocate (bytes(1), source=0_c_int8_t)
        if (present(user)) bytes = [user, bytes]
        status = wg_checkpoint_save(c_loc(name), parts(1), parts(2), c_loc(bytes), &
                                    size(bytes, kind=c_size_t) - 1)
    end function

    ! Fills a space that is new. With no such file it gives WG_NOT_FOUND.
    integer function wg_restore(path, space, user, events) result(status)
        character(*), intent(in) :: path
        type(wg_space_t), intent(in), optional :: space
        integer(c_int8_t), allocatable, intent(inout), optional :: user(:)
        type(c_ptr), intent(in), optional :: events
        character(len(path) + 1, c_char), target :: name
        integer(c_int8_t), pointer :: bytes(:)
        integer(c_size_t), target :: count
        type(c_ptr), target :: address
        type(c_ptr) :: parts(2)
        status = find_parts(space, events, parts)
        if (status /= WG_OK) return
        name = to_c(path)
        status = wg_checkpoint_restore(c_loc(name), parts(1), parts(2), c_loc(address), &
                                       c_loc(count))
        if (status /= WG_OK .or. .not. present(user)) return
        call c_f_pointer(address, bytes, [count])
        user = bytes
    end function

    ! C would take a part that was never created for one that is left out.
    integer function find_parts(space, events, parts) result(status)
        type(wg_space_t), intent(in), optional :: space
        type(c_ptr), intent(in), optional :: events
        type(c_ptr), intent(out) :: parts(2)
        parts = c_null_ptr
        if (present(space)) parts(1) = space%handle
        if (present(events)) parts(2) = events
        status = WG_OK
        if (present(space) .neqv. c_associated(parts(1))) status = refuse('the space does not exist')
        if (present(events) .neqv. c_associated(parts(2))) status = refuse('events is null')
    end function

end module worldgate_checkpoint
