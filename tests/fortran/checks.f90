! Assertions that end the process, from any thread.
module checks
    use, intrinsic :: iso_fortran_env, only: error_unit
    use worldgate
    implicit none

contains

    subroutine check(holds, what)
        logical, intent(in) :: holds
        character(*), intent(in) :: what
        character(:), allocatable :: message
        if (holds) return
        call wg_error_message(message)
        write (error_unit, '(4a)') 'failed: ', what, '; last error: ', message
        error stop
    end subroutine

    subroutine ok(status)
        integer, intent(in) :: status
        call check(status == WG_OK, 'the status is WG_OK')
    end subroutine

    subroutine refused(status, expected, cause)
        integer, intent(in) :: status, expected
        character(*), intent(in) :: cause
        character(:), allocatable :: message
        call wg_error_message(message)
        call check(status == expected .and. index(message, cause) > 0, cause)
    end subroutine

end module checks
