! Cell spaces.
module cells
    use, intrinsic :: iso_fortran_env, only: int8, int32, int64, real32, dp => real64
    use worldgate
    use checks
    implicit none

    integer, parameter :: n = 600, mass = 1, colour = 2, label = 3, age = 4
    real(dp), parameter :: radius = 3

    type(wg_world_t), private :: world
    type(wg_space_t) :: space
    integer(int64) :: ids(n)
    real(dp) :: at(3, n)
    integer :: initialised = 0, activated = 0, deinitialised = 0, released = 0

    type, extends(wg_model_t) :: model_t
        character(12) :: plot
        type(wg_cell_info) :: area
    contains
        procedure :: cell_tick, initialise_cell, activate_cell, deinitialise_cell, estimate_load
    end type

    type, extends(wg_simulation_t) :: churn_t
        type(wg_gate_t) :: done
    contains
        procedure :: step => churn_or_list
    end type

contains

    ! Entity i has the id i. They are dense enough for lists of over 64.
    subroutine begin(plot)
        character(*), intent(in) :: plot
        type(wg_octree_params) :: params
        type(wg_random_t) :: random
        type(model_t) :: model
        integer :: i
        random = wg_random_t(wg_random_stream(7_int64, 0_int64, 0_int64))
        do i = 1, n
            ids(i) = i
            call random%uniform(at(:, i))
        end do
        at = 9*at
        model%plot = plot
        params = wg_default_params()
        params%radius = radius
        params%cell_size = 32
        params%split_at = 100
        params%merge_at = 10
        params%flags = WG_DISABLE_ASYNC_CELLS
        call ok(world%create(threads=3))
        call ok(space%create(world, params, model, [wg_field_t('mass', shared=.true.), &
                                                    wg_field_t('colour', WG_F32, 3, .true.), &
                                                    wg_field_t('label', WG_I64, shared=.true.), &
                                                    wg_field_t('age', WG_I32)]))
        call ok(space%spawn(ids, at))
    end subroutine

    subroutine initialise_cell(self, info)
        class(model_t), intent(inout) :: self
        type(wg_cell_info), intent(in) :: info
        self%area = info
        if (self%plot == 'no data' .and. initialised == 3) then
            call self%fail('the area has no data')
        else
            initialised = initialised + 1
        end if
    end subroutine

    subroutine activate_cell(self, info)
        class(model_t), intent(inout) :: self
        type(wg_cell_info), intent(in) :: info
        activated = activated + 1
    end subroutine

    subroutine deinitialise_cell(self, info)
        class(model_t), intent(inout) :: self
        type(wg_cell_info), intent(in) :: info
        deinitialised = deinitialised + 1
    end subroutine

    subroutine estimate_load(self, info, load)
        class(model_t), intent(inout) :: self
        type(wg_cell_info), intent(in) :: info
        real(dp), intent(inout) :: load
        if (self%plot == 'bad load') load = -1
    end subroutine

    subroutine cell_tick(self, cell)
        class(model_t), intent(inout) :: self
        type(wg_cell_t), intent(inout), target :: cell
        real(dp), pointer, contiguous :: reals(:)
        integer(int32), pointer, contiguous :: ages(:)
        type(wg_block_t) :: lanes
        call check(all(self%area%min == cell%view%info%min), 'each worker has its own model')
        select case (self%plot)
        case ('search'); call search(cell)
        case ('fields'); call change_fields(cell)
        case ('life'); call live(cell)
        case ('axis')
            reals => cell%position(4)
            reals = 1
        case ('type')
            call cell%column(age, reals)
            reals = 1
        case ('field')
            call cell%column(0, reals)
            reals = 1
        case ('private'); call cell%ghost_column(age, ages)
        case ('row'); call check(size(cell%neighbours(0)) == 0, 'nothing is near no row')
        case ('block'); call cell%block(0, lanes)
        case ('spawn'); if (cell%count > 0) call cell%spawn(1, [1.0_dp])
        end select
    end subroutine

    subroutine search(cell)
        type(wg_cell_t), intent(inout), target :: cell
        integer(int64), pointer :: own(:), ghosts(:)
        integer, pointer :: near(:), about(:)
        real(dp), pointer :: z(:)
        type(wg_block_t) :: lanes
        real(dp) :: point(3)
        integer :: number, lane, row, i
        own => cell%ids()
        ghosts => cell%ghost_ids()
        z => cell%ghost_position(3)
        do number = 1, cell%block_count()
            call cell%block(number, lanes)
            do lane = 1, lanes%count
                row = lanes%first + lane - 1
                point = at(:, own(row))
                call check(all(lanes%position(lane, :) == point), 'the position of a lane')
                call check(ghosts(lanes%slots(lane)) == own(row), 'the slot of a lane')
                near => cell%neighbours(row)
                about => cell%around(point, radius)
                associate (within => sum((at - spread(point, 2, n))**2, 1) <= radius**2)
                    call check(size(about) == count(within), 'the number around a point')
                    call check(size(near) == count(within) - 1, 'the number of neighbours')
                    call check(all(within(ghosts(near))) .and. all(within(ghosts(about))), 'who')
                end associate
                call check(all(z(near) == at(3, ghosts(near))), 'the positions of ghosts')
                call check(all([(any(lanes%candidates == near(i)), i=1, size(near))]), 'candidates')
                call cell%add_to_total(1, [real(size(near), dp)])
            end do
        end do
    end subroutine

    subroutine change_fields(cell)
        type(wg_cell_t), intent(inout), target :: cell
        real(dp), pointer, contiguous :: masses(:), ghost_masses(:)
        real(real32), pointer, contiguous :: colours(:), ghost_colours(:)
        integer(int64), pointer, contiguous :: labels(:), ghost_labels(:)
        integer(int32), pointer, contiguous :: ages(:)
        real(dp) :: columns(cell%count, 2), draws(2)
        type(wg_random_t) :: random
        integer :: row
        call cell%random_columns(columns, stream=1)
        do row = 1, cell%count
            random = cell%random(row)
            call random%uniform(draws)
            call check(all(columns(row, :) /= draws), 'a named stream has numbers of its own')
            columns(row, :) = draws
            random = cell%random(row)
            call random%uniform(draws)
            call check(all(columns(row, :) /= draws), 'asking again gives new numbers')
        end do
        call cell%column(mass, masses)
        call cell%column(colour, colours)
        call cell%column(label, labels)
        call cell%column(age, ages)
        call cell%ghost_column(mass, ghost_masses)
        call cell%ghost_column(colour, ghost_colours)
        call cell%ghost_column(label, ghost_labels)
        call check(all(ghost_masses == at(1, cell%ghost_ids())), 'the masses of ghosts')
        call check(all(ghost_colours(3::3) == real(3*cell%ghost_ids())), 'the colours of ghosts')
        call check(all(ghost_labels == -cell%ghost_ids()), 'the labels of ghosts')
        masses = 2*masses
        colours(2::3) = 0
        labels = labels - huge(0)
        ages = ages + 1
    end subroutine

    ! In the first tick, entity 1 writes to 2, spawns one and leaves.
    subroutine live(cell)
        type(wg_cell_t), intent(inout), target :: cell
        type(wg_values_t) :: values
        type(wg_message_t) :: message
        type(wg_total) :: total
        integer(int64), pointer :: own(:)
        integer :: row, i
        own => cell%ids()
        row = findloc(own, 1_int64, 1)
        if (row > 0) then
            call cell%send(row, wg_address(kind=WG_TO_ENTITY, id=2), transfer(2.5_dp, [0_int8]))
            call values%set(age, [77_int32])
            call cell%spawn(row, [1.0_dp, 2.0_dp, 3.0_dp], values)
            call cell%remove(row)
        end if
        do i = 1, cell%message_count
            message = cell%message(i)
            call check(own(message%row) == 2, 'the receiver')
            call check(message%from_host .neqv. message%source == 1, 'the sender')
            total = cell%last_total(1)
            call cell%add_to_total(1, [total%sum, transfer(message%bytes, 0.0_dp)])
        end do
    end subroutine

    subroutine searches_agree_with_brute_force()
        type(wg_total) :: total
        call begin('search')
        call ok(space%run(4))
        call ok(space%total(1, total))
        call check(total%count == n .and. total%max > 64, 'every entity was searched')
    end subroutine

    subroutine each_kind_of_field_goes_in_and_out()
        type(wg_values_t) :: values
        real(dp) :: back(3, n)
        real(real32) :: colours(3*n)
        integer(int64) :: labels(n)
        integer(int32) :: ages(n)
        integer :: i
        call begin('fields')
        call values%set(mass, [0.0_dp])
        call values%set(mass, at(1, :))
        call values%set(colour, [(real(i, real32), i=1, 3*n)])
        call values%set(label, -ids)
        call values%set(age, [(int(i, int32), i=1, n)])
        call ok(space%set(ids, values=values))
        call ok(space%run(1))
        call ok(space%positions(ids(n:1:-1), back))
        call check(all(back(:, n:1:-1) == at), 'positions')
        call ok(space%get(ids, mass, back(2, :)))
        call check(all(back(2, :) == 2*at(1, :)), 'masses, into an array with gaps')
        call ok(space%get(ids, colour, colours))
        call check(all(colours(2::3) == 0) .and. all(colours(3::3) == real(3*ids)), 'colours')
        call ok(space%get(ids, label, labels))
        call check(all(labels == -ids - huge(0)), 'labels')
        call ok(space%get(ids, age, ages))
        call check(all(ages == ids + 1), 'ages')
    end subroutine

    subroutine entities_spawn_leave_and_send_messages()
        integer(int64), allocatable :: alive(:)
        integer(int32) :: ages(1)
        type(wg_total) :: total
        call begin('life')
        call ok(space%send(wg_address(kind=WG_TO_ENTITY, id=2), transfer(10.0_dp, [0_int8])))
        call ok(space%remove([3_int64]))
        call ok(space%remove(ids(1:0)))
        call ok(space%spawn(ids(1:0), at(:, 1:0)))
        call ok(space%run(2))
        call ok(space%total(1, total))
        call check(total%sum == 12.5_dp, 'both messages came')
        call ok(space%ids(alive))
        call check(all(alive == [ids(2), ids(4:), n + 1_int64]), 'who is alive')
        call ok(space%get([n + 1_int64], age, ages))
        call check(ages(1) == 77, 'the values of the new entity')
    end subroutine

    subroutine cell_callbacks_come_in_pairs()
        type(wg_cell_stats) :: stats
        call begin('rest')
        call ok(space%run(5))
        call ok(space%shut_down())
        call ok(space%stats(stats))
        call check(stats%ticks == 5 .and. stats%splits > 0 .and. activated > 8, 'cells split')
        call check(stats%initialised == initialised .and. deinitialised == initialised, 'pairs')
        call ok(space%destroy())
        call ok(world%destroy())
    end subroutine

    subroutine a_failed_initialise_cell_is_not_deinitialised()
        call begin('no data')
        call refused(space%run(5), WG_FAILED, 'the area has no data')
        call ok(space%destroy())
        call check(initialised == 3 .and. deinitialised == 3, 'pairs')
    end subroutine

    subroutine the_hosts_mistakes_are_refused()
        type(wg_values_t) :: values
        type(wg_space_t) :: copy
        type(wg_total) :: total
        real(dp) :: reals(n)
        call refused(space%spawn(ids), WG_INVALID_ARGUMENT, 'null')
        call begin('rest')
        call refused(space%set(ids, transpose(at)), WG_INVALID_ARGUMENT, 'shape (3, 600)')
        call refused(space%positions(ids(:2), at), WG_INVALID_ARGUMENT, 'shape (3, 2)')
        call refused(space%get(ids, age, reals), WG_INVALID_ARGUMENT, '"age" has another type')
        call refused(space%get(ids, 5, reals), WG_INVALID_ARGUMENT, 'no field 5')
        call refused(space%get(ids, mass, reals(2:)), WG_INVALID_ARGUMENT, 'but has 599')
        call refused(space%get([0_int64], mass, reals(:1)), WG_NOT_FOUND, 'id 0')
        call refused(space%total(0, total), WG_INVALID_ARGUMENT, 'total 0 is not from 1')
        call values%set(colour, [1.0_real32])
        call refused(space%set(ids(:1), values=values), WG_INVALID_ARGUMENT, 'needs 3 values')
        copy = space
        call ok(space%destroy())
        call refused(copy%get(ids, mass, reals), WG_INVALID_ARGUMENT, 'destroyed')
    end subroutine

    ! Worker 0 removes the upper half of the ids and spawns it again, while the others list them.
    subroutine churn_or_list(self, worker)
        class(churn_t), intent(inout), target :: self
        integer, intent(in) :: worker
        integer(int64), allocatable :: listed(:)
        integer :: round
        if (worker == 0) then
            do round = 1, 2000
                call ok(space%remove(ids(n/2 + 1:)))
                call ok(space%spawn(ids(n/2 + 1:), at(:, n/2 + 1:)))
            end do
            call self%done%open()
        end if
        do while (.not. self%done%is_open())
            if (worker == 1) call ok(space%ids(listed))
            if (worker == 2) call ok(space%ids_in(wg_address(WG_TO_BALL, 0, 0, 0, 99), listed))
            call check(size(listed) == n/2 .or. size(listed) == n, 'half of the ids, or all')
            call check(all(listed == ids(:size(listed))), 'the list has only ids')
        end do
    end subroutine

    subroutine ids_are_listed_whole_while_another_worker_spawns()
        type(churn_t) :: churn
        call begin('rest')
        call ok(world%for_each_worker(churn))
    end subroutine

    subroutine count_release(user) bind(c, name='')
        type(c_ptr), value :: user
        released = released + 1
    end subroutine

    ! The transport has no other function, so nothing is sent.
    subroutine a_refused_schema_releases_its_transport()
        type(wg_transport), target :: transport
        type(wg_octree_params) :: params
        type(model_t) :: model
        transport%size = c_sizeof(transport)
        transport%release = c_funloc(count_release)
        params = wg_default_params()
        params%radius = radius
        params%transport = c_loc(transport)
        call ok(world%create(threads=1))
        call refused(space%create(world, params, model, kinds=[wg_kind_t('hen', [3])]), &
                     WG_INVALID_ARGUMENT, 'in kind "hen", field 3')
        call check(released == 1, 'the transport is released once')
    end subroutine

    subroutine a_mistake_in_a_tick_fails_the_world()
        call fails('axis', 'axis 4 is not from 1 to 3')
        call fails('type', '"age" has another type')
        call fails('field', 'no field 0')
        call fails('private', '"age" only if it is shared')
        call fails('row', 'row 0 is not from 1 to')
        call fails('block', 'block 0 is not from 1 to')
        call fails('spawn', 'shape (3, 1)')
        call fails('bad load', 'estimate_load gave -1')
    end subroutine

    subroutine fails(plot, cause)
        character(*), intent(in) :: plot, cause
        call begin(plot)
        call refused(space%run(1), WG_FAILED, cause)
        call ok(space%destroy())
        call ok(world%destroy())
    end subroutine

end module cells
