! Entities in cells that split, merge and appear as load moves, as the host sees them.
module worldgate_space
    use worldgate_c
    use worldgate_text
    use worldgate_world
    use worldgate_fields
    use worldgate_grid
    use worldgate_schema
    use worldgate_model
    implicit none
    private
    public :: wg_default_params

    ! It ticks whenever its World's clock moves to a later iteration. Positions have the shape
    ! (dimensions, entities).
    type, public :: wg_space_t
        type(c_ptr) :: handle = c_null_ptr
        type(setting_t), pointer, private :: setting => null()
    contains
        procedure, non_overridable :: create, run, shut_down, destroy
        procedure, non_overridable :: spawn, remove, set, send, declare_message
        procedure, non_overridable :: ids => all_ids, positions => get_positions
        procedure, non_overridable :: total => get_total, stats => get_stats, state_hash
        procedure, non_overridable :: get_tick, kinds_of, ids_in, nearest => nearest_ids
        procedure, non_overridable, private :: get_real64, get_real32, get_int64, get_int32
        ! Reads one field of some entities.
        generic :: get => get_real64, get_real32, get_int64, get_int32
        procedure, non_overridable, private :: layer_real64, layer_real32, layer_int64, layer_int32
        ! Points an array at the sites of a layer, with no copy.
        generic :: layer => layer_real64, layer_real32, layer_int64, layer_int32
    end type

contains

    ! Give at least radius or cell_size.
    function wg_default_params() result(params)
        type(wg_octree_params), target :: params
        integer :: ignored
        ignored = wg_octree_params_init(c_loc(params), c_sizeof(params))
    end function

    ! Each cell worker gets a copy of `model`. Without kinds there is one that has every field, and
    ! without passes a tick has one.
    integer function create(self, world, params, model, fields, kinds, passes, groups, grid) &
        result(status)
        class(wg_space_t), intent(inout), target :: self
        type(wg_world_t), intent(in) :: world
        type(wg_octree_params), intent(in) :: params
        class(wg_model_t), intent(in) :: model
        type(wg_field_t), intent(in), optional :: fields(:)
        type(wg_kind_t), intent(in), optional :: kinds(:)
        type(wg_pass_t), intent(in), optional :: passes(:)
        type(wg_group_t), intent(in), optional :: groups(:)
        type(wg_grid_t), intent(in), optional :: grid
        type(wg_pass_t), allocatable :: all_passes(:)
        type(wg_group_t), allocatable :: all_groups(:)
        type(setting_t), pointer :: setting
        allocate (setting)
        allocate (setting%model, source=model)
        allocate (setting%fields(0), setting%kinds(0), all_passes(0), all_groups(0))
        if (present(fields)) setting%fields = fields
        if (present(kinds)) setting%kinds = kinds
        if (present(passes)) all_passes = passes
        if (present(groups)) all_groups = groups
        if (present(grid)) setting%grid = grid
        setting%world = world%handle
        setting%dimensions = params%dimensions
        status = create_from_schema(world%handle, params, setting%fields, setting%kinds, all_passes, &
                                    all_groups, setting%grid, callbacks_for(setting), &
                                    tile_callback(), c_loc(self%handle))
        if (status == WG_OK) self%setting => setting
        if (status /= WG_OK) deallocate (setting)
    end function

    ! Moves the World's clock on by one iteration, `ticks` times, with no steps.
    integer function run(self, ticks, outcome) result(status)
        class(wg_space_t), intent(in) :: self
        integer, intent(in) :: ticks
        integer, intent(out), optional :: outcome
        integer(c_int32_t), target :: why
        why = WG_FINISHED
        status = wg_space_run(self%handle, int(ticks, c_int64_t), c_loc(why))
        if (present(outcome)) outcome = why
    end function

    ! Deinitialises every cell and ends every worker. The entities can still be read.
    integer function shut_down(self) result(status)
        class(wg_space_t), intent(in) :: self
        status = wg_space_shut_down(self%handle)
    end function

    ! Shuts the space down, and ends its handle.
    integer function destroy(self) result(status)
        class(wg_space_t), intent(inout) :: self
        status = wg_space_destroy(self%handle)
        if (status /= WG_OK) return
        self%handle = c_null_ptr
        if (associated(self%setting)) deallocate (self%setting)
    end function

    ! What is not given is 0. A space that has several kinds must be told which.
    integer function spawn(self, ids, positions, values, kind) result(status)
        class(wg_space_t), intent(in) :: self
        integer(c_int64_t), intent(in), contiguous, target :: ids(:)
        real(c_double), intent(in), optional :: positions(:, :)
        type(wg_values_t), intent(in), optional :: values
        integer, intent(in), optional :: kind
        status = store(self, wg_space_spawn, ids, positions, values, kind)
    end function

    ! What is not given stays as it is.
    integer function set(self, ids, positions, values) result(status)
        class(wg_space_t), intent(in) :: self
        integer(c_int64_t), intent(in), contiguous, target :: ids(:)
        real(c_double), intent(in), optional :: positions(:, :)
        type(wg_values_t), intent(in), optional :: values
        status = store(self, wg_space_set, ids, positions, values)
    end function

    ! With a `kind`, it spawns entities of that kind in place of calling `how`.
    integer function store(self, how, ids, positions, values, kind) result(status)
        class(wg_space_t), intent(in) :: self
        procedure(wg_space_spawn) :: how
        integer(c_int64_t), intent(in), contiguous, target :: ids(:)
        real(c_double), intent(in), optional :: positions(:, :)
        type(wg_values_t), intent(in), optional, target :: values
        integer, intent(in), optional :: kind
        real(c_double), allocatable, target :: packed(:, :)
        type(c_ptr), allocatable, target :: addresses(:)
        type(c_ptr) :: at
        integer(c_int32_t) :: number
        status = check_alive(self)
        if (present(kind)) status = kind_from_0(self, kind, number)
        if (status /= WG_OK) return
        at = c_null_ptr
        if (present(positions)) then
            status = check_positions(shape(positions), self%setting%dimensions, size(ids))
            if (status /= WG_OK) return
            packed = positions
            at = c_loc(packed)
        end if
        allocate (addresses(size(self%setting%fields) + 1))
        status = addresses_of(values, self%setting%fields, size(ids), addresses)
        if (status /= WG_OK) return
        if (present(kind)) then
            status = wg_space_spawn_kind(self%handle, number, size(ids, kind=c_size_t), c_loc(ids), &
                                         at, c_loc(addresses))
        else
            status = how(self%handle, size(ids, kind=c_size_t), c_loc(ids), at, c_loc(addresses))
        end if
    end function

    ! Sets `number` to a kind as C counts it. Only a space with one kind can leave that out.
    integer function kind_from_0(self, kind, number) result(status)
        class(wg_space_t), intent(in) :: self
        integer, intent(in), optional :: kind
        integer(c_int32_t), intent(out) :: number
        number = 0
        status = check_alive(self)
        if (status /= WG_OK) return
        if (present(kind)) then
            status = check_kind(self%setting%kinds, kind)
            if (status == WG_OK) number = int(kind - 1, c_int32_t)
        else if (size(self%setting%kinds) > 1) then
            status = refuse('the space has several kinds, so the call must name one')
        end if
    end function

    ! A copy of a space outlives `setting`, so the library is asked first.
    integer function check_alive(self) result(status)
        class(wg_space_t), intent(in) :: self
        integer(c_int64_t) :: tick
        status = get_tick(self, tick)
    end function

    ! Removes entities, or none if it fails.
    integer function remove(self, ids) result(status)
        class(wg_space_t), intent(in) :: self
        integer(c_int64_t), intent(in), contiguous, target :: ids(:)
        status = wg_space_remove(self%handle, size(ids, kind=c_size_t), c_loc(ids))
    end function

    ! From the host. It arrives in the next tick.
    integer function send(self, to, bytes) result(status)
        class(wg_space_t), intent(in) :: self
        type(wg_address), intent(in), target :: to
        integer(c_int8_t), intent(in), contiguous, target :: bytes(:)
        status = wg_space_send(self%handle, c_loc(to), c_loc(bytes), size(bytes, kind=c_size_t))
    end function

    ! For checkpoints: a type of message that the space carries, such as 'f64[2]' or 'u8[]'.
    integer function declare_message(self, description) result(status)
        class(wg_space_t), intent(in) :: self
        character(*), intent(in) :: description
        character(len(description) + 1, c_char), target :: text
        text = to_c(description)
        status = wg_space_declare_message(self%handle, c_loc(text))
    end function

    include 'worldgate/space_ids.inc'
    include 'worldgate/space_layers.inc'

    ! Reads the positions of entities, which are inside the periodic box.
    integer function get_positions(self, ids, positions) result(status)
        class(wg_space_t), intent(in) :: self
        integer(c_int64_t), intent(in), contiguous, target :: ids(:)
        real(c_double), intent(out), contiguous, target :: positions(:, :)
        status = check_alive(self)
        if (status /= WG_OK) return
        status = check_positions(shape(positions), self%setting%dimensions, size(ids))
        if (status /= WG_OK) return
        status = wg_space_get(self%handle, size(ids, kind=c_size_t), c_loc(ids), c_loc(positions), &
                              c_null_ptr)
    end function

    integer function get_real64(self, ids, field, values) result(status)
        class(wg_space_t), intent(in) :: self
        integer(c_int64_t), intent(in) :: ids(:)
        integer, intent(in) :: field
        real(c_double), intent(out), contiguous, target :: values(:)
        type(c_ptr) :: address
        address = c_loc(values)
        status = get_field(self, ids, field, int(WG_F64), size(values), address)
    end function

    integer function get_real32(self, ids, field, values) result(status)
        class(wg_space_t), intent(in) :: self
        integer(c_int64_t), intent(in) :: ids(:)
        integer, intent(in) :: field
        real(c_float), intent(out), contiguous, target :: values(:)
        type(c_ptr) :: address
        address = c_loc(values)
        status = get_field(self, ids, field, int(WG_F32), size(values), address)
    end function

    integer function get_int64(self, ids, field, values) result(status)
        class(wg_space_t), intent(in) :: self
        integer(c_int64_t), intent(in) :: ids(:)
        integer, intent(in) :: field
        integer(c_int64_t), intent(out), contiguous, target :: values(:)
        type(c_ptr) :: address
        address = c_loc(values)
        status = get_field(self, ids, field, int(WG_I64), size(values), address)
    end function

    integer function get_int32(self, ids, field, values) result(status)
        class(wg_space_t), intent(in) :: self
        integer(c_int64_t), intent(in) :: ids(:)
        integer, intent(in) :: field
        integer(c_int32_t), intent(out), contiguous, target :: values(:)
        type(c_ptr) :: address
        address = c_loc(values)
        status = get_field(self, ids, field, int(WG_I32), size(values), address)
    end function

    integer function get_field(self, ids, field, scalar, length, values) result(status)
        class(wg_space_t), intent(in) :: self
        integer(c_int64_t), intent(in), contiguous, target :: ids(:)
        integer, intent(in) :: field, scalar, length
        type(c_ptr), intent(in) :: values
        type(c_ptr), allocatable, target :: addresses(:)
        status = check_alive(self)
        if (status /= WG_OK) return
        status = check_values(self%setting%fields, field, scalar, length, size(ids))
        if (status /= WG_OK) return
        allocate (addresses(size(self%setting%fields)))
        addresses(:) = c_null_ptr
        addresses(field) = values
        status = wg_space_get(self%handle, size(ids, kind=c_size_t), c_loc(ids), c_null_ptr, &
                              c_loc(addresses))
    end function

    ! One of the totals of the last tick.
    integer function get_total(self, number, total) result(status)
        class(wg_space_t), intent(in) :: self
        integer, intent(in) :: number
        type(wg_total), intent(out), target :: total
        status = check_number('total', number, max_totals)
        if (status /= WG_OK) return
        status = wg_space_total(self%handle, int(number - 1, c_size_t), c_loc(total))
    end function

    ! Reads the space's counters.
    integer function get_stats(self, stats) result(status)
        class(wg_space_t), intent(in) :: self
        type(wg_cell_stats), intent(out), target :: stats
        status = wg_space_stats(self%handle, c_loc(stats), c_sizeof(stats))
    end function

    ! The ticks completed, those before a restored checkpoint included.
    integer function get_tick(self, tick) result(status)
        class(wg_space_t), intent(in) :: self
        integer(c_int64_t), intent(out), target :: tick
        status = wg_space_get_tick(self%handle, c_loc(tick))
    end function

    ! A hash of every entity, which does not depend on the layout.
    integer function state_hash(self, hash) result(status)
        class(wg_space_t), intent(in) :: self
        integer(c_int64_t), intent(out), target :: hash
        status = wg_space_state_hash(self%handle, c_loc(hash))
    end function

end module worldgate_space
