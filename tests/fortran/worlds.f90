! The World, locks and gates.
module worlds
    use worldgate
    use checks
    implicit none

    type(wg_world_t) :: world

    type, extends(wg_simulation_t) :: script_t
        character(8) :: plot = 'count'
        type(wg_lock_t) :: lock
        type(wg_gate_t) :: gate
        integer :: total = 0, started(0:3) = 0, gave_up = 0
    contains
        procedure :: step, serial, init_worker
    end type

    type, extends(wg_loop_t) :: visits_t
        integer :: visits(100000) = 0, fail_at = 0
    contains
        procedure :: body
    end type

contains

    subroutine init_worker(self, worker)
        class(script_t), intent(inout), target :: self
        integer, intent(in) :: worker
        self%started(worker) = self%started(worker) + 1
    end subroutine

    subroutine step(self, worker)
        class(script_t), intent(inout), target :: self
        integer, intent(in) :: worker
        integer :: i
        select case (self%plot)
        case ('count')
            call check(world%is_running(), 'the world runs')
            do i = 1, 1000
                call ok(self%lock%acquire())
                self%total = self%total + 1
                call self%lock%release()
            end do
        case ('gate')
            if (worker == 3) self%total = 42
            if (worker == 3) call self%gate%open()
            call ok(self%gate%wait())
            call check(self%total == 42, 'a write before the gate is seen after it')
        case ('barrier')
            self%started(worker) = worker
            call ok(world%barrier())
            call check(sum(self%started) == 6, 'all have written before the barrier')
        case ('broken')
            if (worker == 2) call world%fail('no such lane')
            if (worker /= 2) call check(world%barrier() == WG_GAVE_UP, 'the barrier is broken')
        case ('fail')
            if (worker == 1) call world%fail('no such link   ')
            if (worker == 3) call world%fail('no such node')
        case ('give up')
            if (worker == 0) call world%fail('the holder has gone')
            if (worker == 1) self%gave_up = self%lock%acquire()
        end select
    end subroutine

    subroutine serial(self, turn)
        class(script_t), intent(inout), target :: self
        type(wg_turn), intent(inout) :: turn
        turn%next%iteration = turn%next%iteration + 1
        if (self%total == 40000) turn%finished = 1
    end subroutine

    subroutine body(self, worker, first, last)
        class(visits_t), intent(inout), target :: self
        integer, intent(in) :: worker, first, last
        self%visits(first:last) = self%visits(first:last) + 1
        if (first <= self%fail_at .and. self%fail_at <= last) call world%fail('a bad item')
    end subroutine

    subroutine workers_share_a_lock_and_the_serial_phase_ends_the_run()
        type(script_t) :: script
        type(wg_revision) :: now
        integer :: outcome
        call ok(world%create(threads=4))
        call check(world%threads() == 4, 'four threads')
        call ok(world%init_workers(script))
        call check(all(script%started == 1), 'each worker starts once')
        call ok(world%step(script, outcome=outcome))
        call check(outcome == WG_STEPPED .and. script%total == 4000, 'one step')
        call world%request_stop()
        call ok(world%run(script, outcome=outcome))
        call check(outcome == WG_STOPPED .and. script%total == 4000, 'a stop')
        call ok(world%run(script, end_iteration=6))
        call check(script%total == 12000, 'three steps of two iterations')
        call ok(world%run(script, outcome=outcome))
        now = world%revision()
        call check(outcome == WG_FINISHED .and. script%total == 40000, 'ten steps')
        call check(now%iteration == 20, 'the clock')
        call check(script%lock%try_acquire(), 'the lock is free')
        call check(.not. script%lock%try_acquire(), 'the lock is held')
        call ok(world%destroy())
    end subroutine

    subroutine a_gate_holds_workers_until_it_opens()
        type(script_t) :: script
        script%plot = 'gate'
        call ok(world%create(threads=4))
        call check(.not. script%gate%is_open(), 'closed at first')
        call ok(world%step(script))
        call check(script%gate%is_open(), 'opened')
        call script%gate%close()
        call check(.not. script%gate%is_open(), 'closed again')
    end subroutine

    subroutine a_loop_covers_1_to_n_once()
        type(visits_t), save :: loop
        call ok(world%create(threads=2))
        call ok(world%parallel_for(0, loop))
        call ok(world%parallel_for(size(loop%visits), loop))
        call check(all(loop%visits == 1), 'each item once')
        loop%fail_at = size(loop%visits)
        call refused(world%parallel_for(size(loop%visits), loop), WG_FAILED, 'a bad item')
        call ok(world%parallel_for(10, loop))
    end subroutine

    subroutine workers_meet_at_a_barrier()
        type(script_t) :: script
        type(wg_revision) :: now
        call ok(world%create(threads=4))
        script%plot = 'broken'
        call refused(world%for_each_worker(script), WG_FAILED, 'no such lane')
        script%plot = 'barrier'
        call ok(world%for_each_worker(script))
        now = world%revision()
        call check(now%iteration == 0 .and. script%started(3) == 3, 'the clock stays')
    end subroutine

    subroutine every_failure_has_its_message()
        type(script_t) :: script
        character(:), allocatable :: message
        script%plot = 'fail'
        call refused(world%create(threads=-1), WG_INVALID_ARGUMENT, 'threads')
        call ok(world%create(threads=4))
        call refused(world%run(script, end_iteration=0), WG_INVALID_ARGUMENT, 'end_iteration')
        call refused(world%run(script), WG_FAILED, 'worker 1 failed at revision (0, 0)')
        call check(world%failure_count() == 2, 'two failures')
        call ok(world%failure_message(2, message))
        call check(message == 'worker 3 failed at revision (0, 0): no such node', message)
    end subroutine

    subroutine a_waiter_of_a_failed_world_gives_up()
        type(script_t) :: script
        type(wg_world_config) :: config
        script%plot = 'give up'
        config = wg_default_config()
        config%grace_seconds = 0.01d0
        call ok(world%create(2, config))
        call ok(script%lock%acquire())
        call refused(world%run(script), WG_FAILED, 'the holder has gone')
        call check(script%gave_up == WG_GAVE_UP, 'it gave up')
    end subroutine

end module worlds
