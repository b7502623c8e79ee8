! Checkpoints and statistics.
module records
    use, intrinsic :: iso_fortran_env, only: int8, int64, dp => real64
    use worldgate
    use checks
    implicit none

    type(wg_world_t), private :: world
    type(wg_space_t), private :: space

    type, extends(wg_model_t) :: walk_t
    contains
        procedure :: cell_tick => walk
    end type

    type, extends(wg_simulation_t) :: spanned_t
    contains
        procedure :: step => take_a_span
    end type

    private :: open_space, scratch_name, take_size

contains

    subroutine walk(self, cell)
        class(walk_t), intent(inout) :: self
        type(wg_cell_t), intent(inout), target :: cell
        real(dp), pointer, contiguous :: x(:)
        real(dp) :: chance(cell%count, 1)
        call cell%random_columns(chance)
        x => cell%position(1)
        x = x + chance(:, 1)
    end subroutine

    subroutine take_a_span(self, worker)
        class(spanned_t), intent(inout), target :: self
        integer, intent(in) :: worker
        type(wg_span_t) :: span
        call span%begin()
        call span%end('harvest   ')
    end subroutine

    subroutine open_space(threads)
        integer, intent(in) :: threads
        type(wg_octree_params) :: params
        type(walk_t) :: model
        call ok(space%destroy())
        call ok(world%destroy())
        params = wg_default_params()
        params%cell_size = 4
        call ok(world%create(threads))
        call ok(space%create(world, params, model))
    end subroutine

    ! A file beside the program, padded with blanks.
    character(4096) function scratch_name(ending) result(path)
        character(*), intent(in) :: ending
        call get_command_argument(0, path)
        path = trim(path)//ending
    end function

    ! Deletes a file that must exist.
    integer function take_size(path) result(bytes)
        character(*), intent(in) :: path
        integer :: unit
        open (newunit=unit, file=path, status='old', access='stream')
        inquire (unit, size=bytes)
        close (unit, status='delete')
    end function

    subroutine a_restored_run_ends_as_an_unbroken_one()
        integer(int8), allocatable :: bytes(:)
        integer(int64) :: id, tick, unbroken, resumed
        character(4096) :: path
        path = scratch_name('.checkpoint')
        call open_space(1)
        call ok(space%spawn([(id, id=1, 50)]))
        call ok(space%run(10))
        call ok(wg_save(path, space, transfer([1.5_dp, 2.5_dp], [0_int8])))
        call ok(space%run(10))
        call ok(space%state_hash(unbroken))

        call open_space(3)
        call ok(wg_restore(path, space, bytes))
        call ok(space%get_tick(tick))
        call check(tick == 10 .and. size(bytes) == 16, 'the tick and the bytes are back')
        call check(all(transfer(bytes, [0.0_dp]) == [1.5_dp, 2.5_dp]), 'the bytes are the same')
        call ok(space%run(10))
        call ok(space%state_hash(resumed))
        call check(resumed == unbroken, 'the same bits')

        call ok(wg_save(path, space))
        call ok(wg_restore(path, user=bytes))
        call check(size(bytes) == 0, 'no bytes were saved')
        call check(take_size(path) > 50*32, 'the file holds the entities')
    end subroutine

    subroutine several_spaces_and_their_messages_share_a_file()
        type(wg_space_t) :: other
        type(wg_octree_params) :: params
        type(wg_address) :: to
        integer(int64) :: saved, restored
        character(4096) :: path
        path = scratch_name('.both')
        params = wg_default_params()
        params%cell_size = 4
        to = wg_address(WG_TO_ENTITY, 7, 0, 0, 0)
        call open_space(1)
        call ok(other%create(world, params, walk_t()))
        call ok(other%spawn([7_int64]))
        call ok(other%send(to, transfer(1.5_dp, [0_int8])))
        call ok(other%state_hash(saved))
        call refused(wg_save(path, spaces=[space, other]), WG_INVALID_ARGUMENT, 'declare_message')
        call ok(other%declare_message('f64'))
        call ok(wg_save(path, spaces=[space, other]))

        call ok(other%destroy())
        call open_space(1)
        call ok(other%create(world, params, walk_t()))
        call ok(other%declare_message('i64'))
        call refused(wg_restore(path, spaces=[space, other]), WG_BAD_CHECKPOINT, 'f64 there')
        call ok(other%declare_message('f64'))
        call ok(wg_restore(path, spaces=[space, other]))
        call ok(other%state_hash(restored))
        call check(restored == saved, 'the second space is back')
        call check(take_size(path) > 0, 'one file')
        call ok(other%destroy())
    end subroutine

    subroutine a_wrong_checkpoint_call_is_refused()
        call refused(wg_save(scratch_name('.never'), space), WG_INVALID_ARGUMENT, 'does not exist')
        call open_space(1)
        call refused(wg_restore(scratch_name('.never'), space), WG_NOT_FOUND, '.never')
        call refused(wg_restore(scratch_name(''), space), WG_BAD_CHECKPOINT, 'checkpoint')
    end subroutine

    subroutine an_observer_counts_steps_and_spans()
        type(wg_observer_t) :: observer
        type(spanned_t) :: simulation
        type(wg_run_stats) :: stats
        type(wg_worker_stats) :: own
        type(wg_slow_step), allocatable :: slowest(:)
        character(:), allocatable :: text
        call check(observer%stats(stats) == WG_INVALID_ARGUMENT, 'it has no World yet')
        call open_space(2)
        call ok(space%spawn([1_int64]))
        call ok(observer%create(world, ior(WG_OBSERVE_TIMELINE, WG_OBSERVE_REPLAY)))
        call ok(world%run(simulation, end_iteration=5))
        call ok(observer%stats(stats))
        call ok(observer%slowest_steps(slowest))
        call check(stats%steps == 5 .and. size(slowest) == 5, 'five steps')
        call ok(observer%worker_stats(1, own))
        call check(observer%worker_stats(2, own) == WG_INVALID_ARGUMENT, 'workers count from 0')
        call ok(observer%report(text))
        call check(index(text, 'harvest') > 0, text)
        call ok(observer%write_timeline(scratch_name('.json')))
        call ok(observer%write_replay(scratch_name('.html')))
        call check(take_size(scratch_name('.json')) > 100, 'a timeline')
        call check(take_size(scratch_name('.html')) > 100, 'a replay')
    end subroutine

end module records
