! Checkpoints: one file with spaces, engines, the clock and bytes of the user's own.
module worldgate_checkpoint
    use worldgate_c
    use worldgate_text
    use worldgate_space
    implicit none
    private
    public :: wg_save, wg_restore

contains

    ! Between runs or in the serial phase. After an error the earlier file is whole. `events` is a
    ! handle of the C interface. `spaces` follow `space` in the file.
    integer function wg_save(path, space, user, events, spaces) result(status)
        character(*), intent(in) :: path
        type(wg_space_t), intent(in), optional :: space
        integer(c_int8_t), intent(in), optional :: user(:)
        type(c_ptr), intent(in), optional :: events
        type(wg_space_t), intent(in), optional :: spaces(:)
        character(len(path) + 1, c_char), target :: name
        integer(c_int8_t), allocatable, target :: bytes(:)
        type(wg_part), allocatable, target :: parts(:)
        call list_parts(space, spaces, events, parts)
        name = to_c(path)
        ! An empty array has no address.
        allocate (bytes(1), source=0_c_int8_t)
        if (present(user)) bytes = [user, bytes]
        status = wg_checkpoint_save_parts(c_loc(name), c_loc(parts), &
                                          size(parts, kind=c_size_t) - 1, c_loc(bytes), &
                                          size(bytes, kind=c_size_t) - 1)
    end function

    ! Fills spaces that are new. With no such file it gives WG_NOT_FOUND.
    integer function wg_restore(path, space, user, events, spaces) result(status)
        character(*), intent(in) :: path
        type(wg_space_t), intent(in), optional :: space
        integer(c_int8_t), allocatable, intent(inout), optional :: user(:)
        type(c_ptr), intent(in), optional :: events
        type(wg_space_t), intent(in), optional :: spaces(:)
        character(len(path) + 1, c_char), target :: name
        integer(c_int8_t), pointer :: bytes(:)
        integer(c_size_t), target :: count
        type(c_ptr), target :: address
        type(wg_part), allocatable, target :: parts(:)
        call list_parts(space, spaces, events, parts)
        name = to_c(path)
        status = wg_checkpoint_restore_parts(c_loc(name), c_loc(parts), &
                                             size(parts, kind=c_size_t) - 1, c_loc(address), &
                                             c_loc(count))
        if (status /= WG_OK .or. .not. present(user)) return
        call c_f_pointer(address, bytes, [count])
        user = bytes
    end function

    ! The list ends with a spare part, since an empty array has no address.
    subroutine list_parts(space, spaces, events, parts)
        type(wg_space_t), intent(in), optional :: space, spaces(:)
        type(c_ptr), intent(in), optional :: events
        type(wg_part), allocatable, intent(out) :: parts(:)
        integer :: i
        allocate (parts(0))
        if (present(space)) parts = [parts, wg_part(space%handle, c_null_ptr, 0)]
        if (present(spaces)) then
            do i = 1, size(spaces)
                parts = [parts, wg_part(spaces(i)%handle, c_null_ptr, 0)]
            end do
        end if
        if (present(events)) parts = [parts, wg_part(c_null_ptr, events, 0)]
        parts = [parts, wg_part(c_null_ptr, c_null_ptr, 0)]
    end subroutine

end module worldgate_checkpoint
