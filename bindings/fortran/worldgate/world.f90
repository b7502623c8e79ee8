! A pool of workers in lock-step, with a clock.
module worldgate_world
    use worldgate_c
    use worldgate_text
    implicit none
    private
    public :: wg_default_config

    ! Workers are numbered from 0, like OpenMP's threads and as in the library's messages.
    type, public :: wg_world_t
        type(c_ptr) :: handle = c_null_ptr
    contains
        procedure, non_overridable :: create, destroy, init_workers, run, step, parallel_for
        procedure, non_overridable :: for_each_worker, barrier
        procedure, non_overridable :: fail, failure_count, failure_message, request_stop
        procedure, non_overridable :: is_running, threads => thread_count, revision
    end type

    ! All workers share one. `target` tells the compiler that other threads change it.
    type, public, abstract :: wg_simulation_t
    contains
        procedure(worker_callback), deferred :: step
        procedure :: init_worker => no_init, serial => no_serial
    end type

    ! The body of a parallel_for. All workers share one, and each call gets a range of items.
    type, public, abstract :: wg_loop_t
    contains
        procedure(range_callback), deferred :: body
    end type

    abstract interface
        subroutine worker_callback(self, worker)
            import
            class(wg_simulation_t), intent(inout), target :: self
            integer, intent(in) :: worker
        end subroutine

        subroutine range_callback(self, worker, first, last)
            import
            class(wg_loop_t), intent(inout), target :: self
            integer, intent(in) :: worker, first, last
        end subroutine
    end interface

    ! A polymorphic object has no C address, but this has.
    type :: user_t
        class(wg_simulation_t), pointer :: simulation => null()
        class(wg_loop_t), pointer :: loop => null()
    end type

contains

    ! Gives the default settings of a World.
    function wg_default_config() result(config)
        type(wg_world_config), target :: config
        integer :: ignored
        ignored = wg_world_config_init(c_loc(config), c_sizeof(config))
    end function

    ! Starts the workers. `threads` overrides the number in `config`.
    integer function create(self, threads, config) result(status)
        class(wg_world_t), intent(inout), target :: self
        integer, intent(in), optional :: threads
        type(wg_world_config), intent(in), optional :: config
        type(wg_world_config), target :: settings
        settings = wg_default_config()
        if (present(config)) settings = config
        if (present(threads)) settings%threads = int(max(threads, 0), c_int32_t)
        status = wg_world_create(c_loc(settings), c_loc(self%handle))
    end function

    ! Shuts down the World's cell spaces and joins its workers.
    integer function destroy(self) result(status)
        class(wg_world_t), intent(inout) :: self
        status = wg_world_destroy(self%handle)
        if (status == WG_OK) self%handle = c_null_ptr
    end function

    ! Calls simulation%init_worker once on every worker's own thread.
    integer function init_workers(self, simulation) result(status)
        class(wg_world_t), intent(in) :: self
        class(wg_simulation_t), intent(inout), target :: simulation
        type(user_t), target :: user
        user%simulation => simulation
        status = wg_world_init_workers(self%handle, c_funloc(call_init), c_loc(user))
    end function

    ! Calls simulation%step once on every worker, with no serial phase. The clock stays, and no cell
    ! space ticks.
    integer function for_each_worker(self, simulation) result(status)
        class(wg_world_t), intent(in) :: self
        class(wg_simulation_t), intent(inout), target :: simulation
        type(user_t), target :: user
        user%simulation => simulation
        status = wg_world_for_each_worker(self%handle, c_funloc(call_step), c_loc(user))
    end function

    ! In a step: waits until every worker has called it. Unless it gives WG_OK, the step must end.
    integer function barrier(self) result(status)
        class(wg_world_t), intent(in) :: self
        status = wg_world_barrier(self%handle)
    end function

    ! Repeats the step and the serial phase until that sets turn%finished, or until the clock has
    ! reached `end_iteration`.
    integer function run(self, simulation, end_iteration, outcome) result(status)
        class(wg_world_t), intent(in) :: self
        class(wg_simulation_t), intent(inout), target :: simulation
        integer, intent(in), optional :: end_iteration
        integer, intent(out), optional :: outcome
        status = drive(self, wg_world_run, simulation, end_iteration, outcome)
    end function

    ! One step and its serial phase.
    integer function step(self, simulation, end_iteration, outcome) result(status)
        class(wg_world_t), intent(in) :: self
        class(wg_simulation_t), intent(inout), target :: simulation
        integer, intent(in), optional :: end_iteration
        integer, intent(out), optional :: outcome
        status = drive(self, wg_world_step, simulation, end_iteration, outcome)
    end function

    integer function drive(self, how, simulation, end_iteration, outcome) result(status)
        class(wg_world_t), intent(in) :: self
        procedure(wg_world_run) :: how
        class(wg_simulation_t), intent(inout), target :: simulation
        integer, intent(in), optional :: end_iteration
        integer, intent(out), optional :: outcome
        type(user_t), target :: user
        type(wg_run), target :: callbacks
        integer(c_int32_t), target :: why
        user%simulation => simulation
        callbacks%size = c_sizeof(callbacks)
        callbacks%user = c_loc(user)
        callbacks%step = c_funloc(call_step)
        callbacks%serial = c_funloc(call_serial)
        why = WG_FINISHED
        status = WG_OK
        if (present(end_iteration)) then
            callbacks%end_iteration = end_iteration
            if (end_iteration < 1) status = refuse('end_iteration must be at least 1')
        end if
        if (status == WG_OK) status = how(self%handle, c_loc(callbacks), c_loc(why))
        if (present(outcome)) outcome = why
    end function

    ! Calls loop%body on ranges that cover 1 to `count` once, and waits for all.
    integer function parallel_for(self, count, loop) result(status)
        class(wg_world_t), intent(in) :: self
        integer, intent(in) :: count
        class(wg_loop_t), intent(inout), target :: loop
        type(user_t), target :: user
        user%loop => loop
        status = wg_world_parallel_for(self%handle, int(max(count, 0), c_size_t), &
                                       c_funloc(call_body), c_loc(user))
    end function

    ! From any thread. The run ends when every worker has returned from its callback.
    subroutine fail(self, message)
        class(wg_world_t), intent(in) :: self
        character(*), intent(in) :: message
        call fail_world(self%handle, message)
    end subroutine

    ! Gives the number of failures so far.
    integer function failure_count(self)
        class(wg_world_t), intent(in) :: self
        integer(c_size_t), target :: count
        failure_count = 0
        if (wg_world_failure_count(self%handle, c_loc(count)) == WG_OK) failure_count = int(count)
    end function

    ! Reads the message of one failure, counting from 1. Those of workers come first.
    integer function failure_message(self, number, message) result(status)
        class(wg_world_t), intent(in) :: self
        integer, intent(in) :: number
        character(:), allocatable, intent(out) :: message
        type(wg_failure), target :: failure
        status = wg_world_failure(self%handle, int(number - 1, c_size_t), c_loc(failure))
        if (status == WG_OK) call from_c(failure%message, message)
    end function

    ! Ends the current run, or else the next, before its next step. Any thread may call it.
    subroutine request_stop(self)
        class(wg_world_t), intent(in) :: self
        integer :: ignored
        ignored = wg_world_request_stop(self%handle)
    end subroutine

    ! Tells whether a run is under way, and has neither failed nor been asked to stop.
    logical function is_running(self)
        class(wg_world_t), intent(in) :: self
        logical(c_bool), target :: answer
        is_running = .false.
        if (wg_world_is_running(self%handle, c_loc(answer)) == WG_OK) is_running = answer
    end function

    ! 0 unless the World exists.
    integer function thread_count(self)
        class(wg_world_t), intent(in) :: self
        integer(c_int32_t), target :: answer
        thread_count = 0
        if (wg_world_threads(self%handle, c_loc(answer)) == WG_OK) thread_count = answer
    end function

    ! Reads the clock.
    function revision(self) result(now)
        class(wg_world_t), intent(in) :: self
        type(wg_revision), target :: now
        if (wg_world_revision(self%handle, c_loc(now)) /= WG_OK) now = wg_revision()
    end function

    subroutine no_init(self, worker)
        class(wg_simulation_t), intent(inout), target :: self
        integer, intent(in) :: worker
        associate (unused => self, also_unused => worker); end associate
    end subroutine

    ! turn%next comes preset to the start of the next iteration.
    subroutine no_serial(self, turn)
        class(wg_simulation_t), intent(inout), target :: self
        type(wg_turn), intent(inout) :: turn
        associate (unused => self, also_unused => turn); end associate
    end subroutine

    ! A callback fails by calling world%fail, so these always return WG_OK.

    integer(c_int32_t) function call_init(address, worker) bind(c, name='')
        type(c_ptr), value :: address
        integer(c_int32_t), value :: worker
        type(user_t), pointer :: user
        call c_f_pointer(address, user)
        call user%simulation%init_worker(int(worker))
        call_init = WG_OK
    end function

    integer(c_int32_t) function call_step(address, worker) bind(c, name='')
        type(c_ptr), value :: address
        integer(c_int32_t), value :: worker
        type(user_t), pointer :: user
        call c_f_pointer(address, user)
        call user%simulation%step(int(worker))
        call_step = WG_OK
    end function

    integer(c_int32_t) function call_serial(address, turn) bind(c, name='')
        type(c_ptr), value :: address
        type(wg_turn), intent(inout) :: turn
        type(user_t), pointer :: user
        call c_f_pointer(address, user)
        call user%simulation%serial(turn)
        call_serial = WG_OK
    end function

    integer(c_int32_t) function call_body(address, worker, begin, end) bind(c, name='')
        type(c_ptr), value :: address
        integer(c_int32_t), value :: worker
        integer(c_size_t), value :: begin, end
        type(user_t), pointer :: user
        call c_f_pointer(address, user)
        call user%loop%body(int(worker), int(begin) + 1, int(end))
        call_body = WG_OK
    end function

end module worldgate_world
