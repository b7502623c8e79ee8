! The cases of bench_bindings.py in Fortran.
module cases
    use, intrinsic :: iso_fortran_env, only: int64, real64, error_unit
    use worldgate
    use flock
    implicit none

    type, extends(wg_simulation_t) :: idle_t
        integer :: end
    contains
        procedure :: step => nothing, serial => until
    end type

    type :: counter_t
        type(wg_lock_t) :: lock
        integer :: count = 0
    end type

    type(wg_world_t) :: world
    type(wg_space_t) :: space
    type(counter_t), allocatable, target :: counters(:)
    type(c_ptr), target :: engine
    integer :: items, repeats

contains

    subroutine check(status)
        integer, intent(in) :: status
        character(:), allocatable :: message
        if (status == WG_OK) return
        call wg_error_message(message)
        write (error_unit, '(a)') message
        stop 1
    end subroutine

    ! Calls `advance` with the iteration to reach: once to warm up, and once on the clock.
    subroutine measure(advance)
        procedure(take_steps) :: advance
        integer(int64) :: start, end, rate
        call check(advance(repeats))
        call system_clock(start, rate)
        call check(advance(2*repeats))
        call system_clock(end)
        write (*, '(a, f0.9, a)', advance='no') 'value=', real(end - start, real64)/rate, ' '
    end subroutine

    subroutine nothing(self, worker)
        class(idle_t), intent(inout), target :: self
        integer, intent(in) :: worker
    end subroutine

    subroutine until(self, turn)
        class(idle_t), intent(inout), target :: self
        type(wg_turn), intent(inout) :: turn
        turn%finished = merge(1, 0, turn%next%iteration == self%end)
    end subroutine

    integer function take_steps(end) result(status)
        integer, intent(in) :: end
        type(idle_t) :: idle
        idle%end = end
        status = world%run(idle)
    end function

    integer(int64) function step()
        type(wg_revision) :: now
        call measure(take_steps)
        now = world%revision()
        step = now%iteration
    end function

    integer function take_locks(end) result(status)
        integer, intent(in) :: end
        integer :: repeat, i
        status = WG_OK
        do repeat = 1, repeats
            do i = 1, items
                associate (counter => counters(i))
                    status = counter%lock%acquire()
                    if (status /= WG_OK) return
                    counter%count = counter%count + 1
                    call counter%lock%release()
                end associate
            end do
        end do
    end function

    integer(int64) function lock()
        allocate (counters(items))
        call measure(take_locks)
        lock = sum(int(counters%count, int64))
    end function

    integer function take_ticks(end) result(status)
        integer, intent(in) :: end
        status = space%run(repeats)
    end function

    integer(int64) function boids(plain_lists) result(hash)
        logical, intent(in) :: plain_lists
        call check(make_flock(space, world, items, plain_lists))
        call measure(take_ticks)
        call check(space%state_hash(hash))
        call check(space%destroy())
    end function

    ! Events have only the C interface.
    integer(c_int32_t) function add_iteration(user, batch) bind(c) result(status)
        type(c_ptr), value :: user
        type(wg_batch), intent(in) :: batch
        type(wg_event), pointer, contiguous :: events(:)
        integer(int64), pointer, contiguous :: sums(:)
        integer(int64) :: now, i
        now = batch%now%iteration
        call c_f_pointer(batch%events, events, [batch%count])
        call c_f_pointer(batch%data, sums, [events(batch%count)%index + 1])
        do i = 1, batch%count
            sums(events(i)%index + 1) = sums(events(i)%index + 1) + now
            events(i)%next = wg_revision(now + 1, 0)
        end do
        status = WG_OK
    end function

    integer function take_iterations(end) result(status)
        integer, intent(in) :: end
        status = wg_events_run(engine, int(end, int64), c_null_ptr)
    end function

    integer(int64) function dense_events() result(total)
        character(4, c_char), target :: name = 'sum'//c_null_char
        type(wg_agent_type), target :: definition
        type(wg_birth), target :: birth
        type(wg_agent_info), target :: info
        integer(int64), allocatable, target :: agents(:)
        integer(int64), pointer :: value
        integer :: i
        definition = wg_agent_type(size=c_sizeof(definition), data_size=8, flags=WG_TYPE_DIVISIBLE)
        definition%name = c_loc(name)
        definition%batch = c_funloc(add_iteration)
        allocate (agents(items))
        call check(wg_events_create(world%handle, 0_int64, c_loc(engine)))
        call check(wg_events_define(engine, c_loc(definition), c_loc(birth%agent_type)))
        do i = 1, items
            call check(wg_events_allocate(engine, c_loc(birth), c_loc(agents(i))))
        end do
        call measure(take_iterations)
        total = 0
        do i = 1, items
            call check(wg_events_info(engine, agents(i), c_loc(info)))
            call c_f_pointer(info%data, value)
            total = total + value
        end do
        call check(wg_events_destroy(engine))
    end function

end module cases

program main
    use cases
    implicit none
    character(32) :: words(4)
    integer(int64) :: answer
    integer :: i, threads

    do i = 1, 4
        call get_command_argument(i, words(i))
    end do
    read (words(2:), *) threads, items, repeats
    call check(world%create(threads))
    select case (words(1))
    case ('step'); answer = step()
    case ('lock'); answer = lock()
    case ('boids-lists'); answer = boids(.true.)
    case ('boids-blocks'); answer = boids(.false.)
    case ('events'); answer = dense_events()
    case default; stop 2
    end select
    print '(a, i0)', 'check=', answer
    call check(world%destroy())
end program main
