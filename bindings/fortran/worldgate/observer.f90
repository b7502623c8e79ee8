! Statistics, spans, the timeline and the replay. See docs/observing.md.
module worldgate_observer
    use worldgate_c
    use worldgate_text
    use worldgate_world
    implicit none
    private

    ! Makes a World record, and reads what it has recorded. It needs no clean-up.
    type, public :: wg_observer_t
        type(c_ptr), private :: world = c_null_ptr
    contains
        procedure, non_overridable :: create, stats => run_stats, worker_stats, slowest_steps
        procedure, non_overridable :: report, write_timeline, write_replay
    end type

    ! Names a stretch of one of a World's callbacks in the timeline and the report.
    type, public :: wg_span_t
        integer(c_int64_t), private :: start = 0
    contains
        procedure, non_overridable :: begin => begin_span, end => end_span
    end type

contains

    ! `detail` has WG_OBSERVE_... bits.
    integer function create(self, world, detail) result(status)
        class(wg_observer_t), intent(inout) :: self
        type(wg_world_t), intent(in) :: world
        integer, intent(in), optional :: detail
        integer(c_int32_t) :: bits
        bits = 0
        if (present(detail)) bits = int(detail, c_int32_t)
        status = wg_world_observe(world%handle, bits)
        if (status == WG_OK) self%world = world%handle
    end function

    ! Reads where the time has gone so far.
    integer function run_stats(self, stats) result(status)
        class(wg_observer_t), intent(in) :: self
        type(wg_run_stats), intent(out), target :: stats
        status = wg_world_stats(self%world, c_loc(stats), c_sizeof(stats))
    end function

    ! Reads where one worker's time has gone so far.
    integer function worker_stats(self, worker, stats) result(status)
        class(wg_observer_t), intent(in) :: self
        integer, intent(in) :: worker
        type(wg_worker_stats), intent(out), target :: stats
        status = wg_world_worker_stats(self%world, int(worker, c_int32_t), c_loc(stats), &
                                       c_sizeof(stats))
    end function

    ! Up to eight, slowest first.
    integer function slowest_steps(self, steps) result(status)
        class(wg_observer_t), intent(in) :: self
        type(wg_slow_step), allocatable, intent(out) :: steps(:)
        type(wg_slow_step), target :: found(8)
        integer(c_size_t), target :: count
        status = wg_world_slowest_steps(self%world, c_loc(found), size(found, kind=c_size_t), &
                                        c_loc(count))
        if (status == WG_OK) steps = found(:count)
    end function

    ! One screen that says what has limited the runs.
    integer function report(self, text) result(status)
        class(wg_observer_t), intent(in) :: self
        character(:), allocatable, intent(out) :: text
        type(c_ptr), target :: address
        status = wg_world_report(self%world, c_loc(address))
        if (status == WG_OK) call from_c(address, text)
    end function

    ! Writes the timeline so far, as Chrome trace JSON. It needs WG_OBSERVE_TIMELINE.
    integer function write_timeline(self, path) result(status)
        class(wg_observer_t), intent(in) :: self
        character(*), intent(in) :: path
        character(len(path) + 1, c_char), target :: name
        name = to_c(path)
        status = wg_world_write_timeline(self%world, c_loc(name))
    end function

    ! Writes the replay so far, as one HTML page. It needs WG_OBSERVE_REPLAY.
    integer function write_replay(self, path) result(status)
        class(wg_observer_t), intent(in) :: self
        character(*), intent(in) :: path
        character(len(path) + 1, c_char), target :: name
        name = to_c(path)
        status = wg_world_write_replay(self%world, c_loc(name))
    end function

    ! Begins the span, on the thread that will end it.
    subroutine begin_span(self)
        class(wg_span_t), intent(inout), target :: self
        integer :: ignored
        ignored = wg_span_begin(c_null_ptr, c_loc(self%start))
    end subroutine

    ! Ends the span, and names it.
    subroutine end_span(self, name)
        class(wg_span_t), intent(inout) :: self
        character(*), intent(in) :: name
        character(len(name) + 1, c_char), target :: text
        integer :: ignored
        if (self%start == 0) return
        text = to_c(name)
        ignored = wg_span_end(c_null_ptr, c_loc(text), self%start)
        self%start = 0
    end subroutine

end module worldgate_observer
