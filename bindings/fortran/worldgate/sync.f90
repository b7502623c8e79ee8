! Locks and gates. They need no World, no setting up and no clean-up.
module worldgate_sync
    use worldgate_c
    implicit none
    private

    ! It has no owner and is not re-entrant.
    type, public :: wg_lock_t
        integer(c_int32_t), private :: word = 0
    contains
        procedure, non_overridable :: acquire, try_acquire, release
    end type

    ! Nobody passes while it is closed, as it is at first.
    type, public :: wg_gate_t
        type(wg_gate), private :: gate
    contains
        procedure, non_overridable :: open => open_gate, close => close_gate, wait => wait_at_gate
        procedure, non_overridable :: is_open
    end type

contains

    ! A thread of a failed world gets WG_GAVE_UP, and must then return without the lock.
    integer function acquire(self) result(status)
        class(wg_lock_t), intent(inout), target :: self
        status = wg_lock_acquire(c_loc(self%word))
    end function

    ! Takes the lock if it is free, and tells whether it was.
    logical function try_acquire(self)
        class(wg_lock_t), intent(inout), target :: self
        try_acquire = wg_lock_try_acquire(c_loc(self%word)) == WG_OK
    end function

    ! Frees the lock, from any thread.
    subroutine release(self)
        class(wg_lock_t), intent(inout), target :: self
        integer :: ignored
        ignored = wg_lock_release(c_loc(self%word))
    end subroutine

    ! Lets everyone pass, until the gate is closed.
    subroutine open_gate(self)
        class(wg_gate_t), intent(inout), target :: self
        integer :: ignored
        ignored = wg_gate_open(c_loc(self%gate))
    end subroutine

    ! Makes those who come from now on wait.
    subroutine close_gate(self)
        class(wg_gate_t), intent(inout), target :: self
        integer :: ignored
        ignored = wg_gate_close(c_loc(self%gate))
    end subroutine

    ! It gives up as a lock does.
    integer function wait_at_gate(self) result(status)
        class(wg_gate_t), intent(inout), target :: self
        status = wg_gate_wait(c_loc(self%gate))
    end function

    ! Tells whether a thread that came now would pass.
    logical function is_open(self)
        class(wg_gate_t), intent(in), target :: self
        logical(c_bool), target :: answer
        is_open = .false.
        if (wg_gate_is_open(c_loc(self%gate), c_loc(answer)) == WG_OK) is_open = answer
    end function

end module worldgate_sync
