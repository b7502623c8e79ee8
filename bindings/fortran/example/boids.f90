! Runs the model of flock.f90, and prints how well the flock is aligned.
! usage: boids_fortran [BOIDS [TICKS [lists]]]
program boids
    use, intrinsic :: iso_fortran_env, only: error_unit
    use worldgate
    use flock
    implicit none
    type(wg_world_t) :: world
    type(wg_space_t) :: space
    type(wg_total) :: vx, vy
    character(8) :: way
    integer :: count

    count = argument(1, default=100000)
    call get_command_argument(3, way)
    call check(world%create())
    call check(make_flock(space, world, count, plain_lists=way == 'lists'))
    call check(space%run(argument(2, default=100)))
    call check(space%total(1, vx))
    call check(space%total(2, vy))
    print '(a, g0.17)', 'alignment ', hypot(vx%sum, vy%sum)/(speed*count)
    call check(space%destroy())
    call check(world%destroy())

contains

    integer function argument(number, default)
        integer, intent(in) :: number, default
        character(32) :: text
        integer :: status
        argument = default
        if (number > command_argument_count()) return
        call get_command_argument(number, text)
        read (text, '(i32)', iostat=status) argument
        if (status /= 0 .or. argument < 1) call quit('usage: boids_fortran [BOIDS [TICKS [lists]]]')
    end function

    subroutine check(status)
        integer, intent(in) :: status
        character(:), allocatable :: message
        if (status == WG_OK) return
        call wg_error_message(message)
        call quit(message)
    end subroutine

    subroutine quit(message)
        character(*), intent(in) :: message
        write (error_unit, '(a)') message
        stop 1
    end subroutine

end program boids
