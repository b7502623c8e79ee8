! A stream of random numbers that depends only on a seed, its owner and the time.
module worldgate_random
    use worldgate_c
    implicit none
    private

    ! wg_random_t(wg_random_stream(seed, owner, time)) makes one.
    type, public :: wg_random_t
        type(wg_random) :: stream
    contains
        procedure, non_overridable, private :: one, several
        ! From 0 up to but not including 1. It is a subroutine, as random_number is, because a
        ! compiler may reorder or skip the function calls of one statement.
        generic :: uniform => one, several
    end type

contains

    subroutine one(self, number)
        class(wg_random_t), intent(inout), target :: self
        real(c_double), intent(out) :: number
        number = wg_random_uniform(c_loc(self%stream))
    end subroutine

    subroutine several(self, numbers)
        class(wg_random_t), intent(inout), target :: self
        real(c_double), intent(out) :: numbers(:)
        integer :: i
        do i = 1, size(numbers)
            numbers(i) = wg_random_uniform(c_loc(self%stream))
        end do
    end subroutine

end module worldgate_random
