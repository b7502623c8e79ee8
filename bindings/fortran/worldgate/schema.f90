! The kinds and passes that a user declares, and the making of a space from them. Each is known by
! its place in its list, from 1.
module worldgate_schema
    use worldgate_c
    use worldgate_text
    use worldgate_fields
    use worldgate_grid
    implicit none
    private
    public :: create_from_schema, check_kind

    integer, parameter, public :: max_totals = 1024

    ! Entities that have the same fields and the same passes.
    type, public :: wg_kind_t
        character(256) :: name
        ! The numbers of the fields that it has. Other kinds may have some of them too.
        integer, allocatable :: fields(:)
        ! If `max_reach` is not 0, each entity has a reach of its own, from 0 to that. It is in the
        ! field `reach`, which is shared and is one WG_F64.
        integer :: reach = 0
        real(c_double) :: max_reach = 0
    end type

    ! One call of cell_tick for each cell and each of some kinds, or of tile_tick for each tile.
    type, public :: wg_pass_t
        character(256) :: name
        ! Without any, it runs for every kind.
        integer, allocatable :: kinds(:)
        ! Whether the tick's moves, births and removals so far take effect before it.
        logical :: fresh_neighbours = .false.
        ! With these it is a grid pass, which writes them and steps no entity.
        integer, allocatable :: layers(:)
    end type

    ! The passes from `first` to `last`, which repeat together.
    type, public :: wg_group_t
        integer :: first, last
        ! WG_REPEAT_TIMES, WG_REPEAT_UNTIL_ZERO or WG_REPEAT_ROUNDS.
        integer :: repeat
        integer :: turns
        ! The total that WG_REPEAT_UNTIL_ZERO waits for.
        integer :: total = 0
    end type

    ! What a kind's entry in the C interface points to.
    type :: kind_parts_t
        character(257, c_char) :: name
        integer(c_int32_t), allocatable :: fields(:)
    end type

    ! The same for the grid.
    type :: grid_parts_t
        type(wg_grid) :: grid
        type(wg_layer), allocatable :: layers(:)
        character(257, c_char), allocatable :: names(:)
    end type

contains

    ! A space without kinds has one.
    integer function check_kind(kinds, kind) result(status)
        type(wg_kind_t), intent(in) :: kinds(:)
        integer, intent(in) :: kind
        status = check_number('kind', kind, max(1, size(kinds)))
    end function

    ! It sets the handle of the space at `place`. The transport of `params` is taken over even if
    ! it fails.
    integer function create_from_schema(world, params, fields, kinds, passes, groups, grid, &
                                        callbacks, tile_tick, place) result(status)
        type(c_ptr), intent(in) :: world, place
        type(wg_octree_params), intent(in), target :: params
        type(wg_field_t), intent(in) :: fields(:)
        type(wg_kind_t), intent(in) :: kinds(:)
        type(wg_pass_t), intent(in) :: passes(:)
        type(wg_group_t), intent(in) :: groups(:)
        type(wg_grid_t), intent(in) :: grid
        type(wg_cell_callbacks), intent(in), target :: callbacks
        type(c_funptr), intent(in) :: tile_tick
        ! An empty array has no address, so each has one element more.
        type(wg_field), target :: c_fields(size(fields) + 1)
        type(wg_kind), target :: c_kinds(size(kinds) + 1)
        type(wg_pass), target :: c_passes(size(passes) + 1)
        type(wg_group), target :: c_groups(size(groups) + 1)
        character(257, c_char), target :: field_names(size(fields)), pass_names(size(passes))
        type(kind_parts_t), target :: kind_parts(size(kinds))
        type(grid_parts_t), target :: grid_parts
        type(wg_schema), target :: schema
        integer :: i
        status = WG_OK
        do i = 1, size(fields)
            field_names(i) = to_c(fields(i)%name)
            c_fields(i)%name = c_loc(field_names(i))
            c_fields(i)%scalar = int(fields(i)%scalar, c_int32_t)
            c_fields(i)%count = int(max(fields(i)%count, 0), c_int32_t)
            if (fields(i)%shared) c_fields(i)%shared = 1
        end do
        do i = 1, size(kinds)
            if (status /= WG_OK) exit
            status = convert_kind(kinds(i), size(fields), kind_parts(i), c_kinds(i))
        end do
        do i = 1, size(passes)
            if (status /= WG_OK) exit
            status = convert_pass(passes(i), kinds, grid, c_passes(i))
            pass_names(i) = to_c(passes(i)%name)
            c_passes(i)%name = c_loc(pass_names(i))
            if (allocated(passes(i)%layers)) c_passes(i)%tile_tick = tile_tick
        end do
        do i = 1, size(groups)
            if (status /= WG_OK) exit
            status = convert_group(groups(i), max(1, size(passes)), c_groups(i))
        end do
        if (status == WG_OK .and. (allocated(grid%sites) .or. allocated(grid%layers))) then
            status = convert_grid(grid, int(params%dimensions), kinds, grid_parts)
            schema%grid = c_loc(grid_parts%grid)
        end if
        if (status /= WG_OK) then
            if (c_associated(params%transport)) call leave_ranks(world, params, callbacks)
            return
        end if
        schema%size = c_sizeof(schema)
        schema%fields = c_loc(c_fields)
        schema%field_count = size(fields, kind=c_size_t)
        schema%kinds = c_loc(c_kinds)
        schema%kind_count = size(kinds, kind=c_size_t)
        schema%passes = c_loc(c_passes)
        schema%pass_count = size(passes, kind=c_size_t)
        schema%groups = c_loc(c_groups)
        schema%group_count = size(groups, kind=c_size_t)
        status = wg_space_create_from_schema(world, c_loc(params), c_loc(schema), &
                                             c_loc(callbacks), place)
    end function

    ! The other ranks are waiting for this one. The library refuses a call without a schema, tells
    ! them so, and releases the transport. This thread's last error stays as it was.
    subroutine leave_ranks(world, params, callbacks)
        type(c_ptr), intent(in) :: world
        type(wg_octree_params), intent(in), target :: params
        type(wg_cell_callbacks), intent(in), target :: callbacks
        character(:), allocatable :: cause
        type(c_ptr), target :: none
        integer :: ignored
        call wg_error_message(cause)
        ignored = wg_space_create_from_schema(world, c_loc(params), c_null_ptr, c_loc(callbacks), &
                                              c_loc(none))
        ignored = refuse(cause)
    end subroutine

    integer function convert_kind(kind, field_count, parts, converted) result(status)
        type(wg_kind_t), intent(in) :: kind
        integer, intent(in) :: field_count
        type(kind_parts_t), intent(inout), target :: parts
        type(wg_kind), intent(out) :: converted
        character(:), allocatable :: owner
        integer :: i
        status = WG_OK
        owner = 'in kind "'//trim(kind%name)//'", '
        parts%name = to_c(kind%name)
        converted%name = c_loc(parts%name)
        if (allocated(kind%fields)) then
            allocate (parts%fields(size(kind%fields) + 1))
            do i = 1, size(kind%fields)
                status = check_number(owner//'field', kind%fields(i), field_count)
                if (status /= WG_OK) return
                parts%fields(i) = int(kind%fields(i) - 1, c_int32_t)
            end do
            converted%fields = c_loc(parts%fields)
            converted%field_count = size(kind%fields, kind=c_size_t)
        end if
        converted%max_reach = kind%max_reach
        if (abs(kind%max_reach) <= 0) then
            if (kind%reach /= 0) status = refuse(owner//'a reach needs a max_reach')
        else
            status = check_number(owner//'the reach field', kind%reach, field_count)
            if (status == WG_OK) converted%reach_field = int(kind%reach - 1, c_int32_t)
        end if
    end function

    integer function convert_pass(pass, kinds, grid, converted) result(status)
        type(wg_pass_t), intent(in) :: pass
        type(wg_kind_t), intent(in) :: kinds(:)
        type(wg_grid_t), intent(in) :: grid
        type(wg_pass), intent(out) :: converted
        character(:), allocatable :: owner
        owner = 'in pass "'//trim(pass%name)//'", '
        if (pass%fresh_neighbours) converted%flags = WG_FRESH_NEIGHBOURS
        status = mask_of(owner//'kind', pass%kinds, max(1, size(kinds)), converted%kinds)
        if (status /= WG_OK) return
        status = mask_of(owner//'layer', pass%layers, number_of_layers(grid), converted%layers)
    end function

    integer function convert_grid(grid, dimensions, kinds, parts) result(status)
        type(wg_grid_t), intent(in) :: grid
        integer, intent(in) :: dimensions
        type(wg_kind_t), intent(in) :: kinds(:)
        type(grid_parts_t), intent(out), target :: parts
        integer :: axes, count, i
        axes = 0
        if (allocated(grid%sites)) axes = size(grid%sites)
        if (axes /= dimensions .or. axes > 3) then
            status = refuse('the grid needs a number of sites for each of the space''s axes')
            return
        end if
        status = check_number('the grid''s reach', grid%reach, huge(0))
        if (status /= WG_OK) return
        count = number_of_layers(grid)
        allocate (parts%layers(count + 1), parts%names(count))
        do i = 1, count
            associate (layer => grid%layers(i), converted => parts%layers(i))
                parts%names(i) = to_c(layer%name)
                converted%name = c_loc(parts%names(i))
                converted%scalar = int(layer%scalar, c_int32_t)
                converted%beyond = layer%beyond
                converted%flags = merge(WG_LAYER_NEAREST_BEYOND, 0, layer%nearest_beyond) + &
                                  merge(WG_LAYER_LISTS_EMPTY_SITES, 0, layer%lists_empty_sites)
                status = mask_of('in layer "'//trim(layer%name)//'", kind', layer%counted_kinds, &
                                 max(1, size(kinds)), converted%counted_kinds)
            end associate
            if (status /= WG_OK) return
        end do
        parts%grid%sites(:axes) = max(grid%sites, 0)
        parts%grid%spacing = grid%spacing
        parts%grid%origin = grid%origin
        parts%grid%reach = grid%reach
        parts%grid%layers = c_loc(parts%layers)
        parts%grid%layer_count = count
    end function

    ! Sets a bit for each of some numbers, which are from 1 to `last`.
    integer function mask_of(what, numbers, last, mask) result(status)
        character(*), intent(in) :: what
        integer, allocatable, intent(in) :: numbers(:)
        integer, intent(in) :: last
        integer(c_int64_t), intent(out) :: mask
        integer :: i
        status = WG_OK
        mask = 0
        if (.not. allocated(numbers)) return
        do i = 1, size(numbers)
            status = check_number(what, numbers(i), last)
            if (status /= WG_OK) return
            ! The library refuses a space with more kinds or layers than the mask has bits.
            mask = ibset(mask, mod(numbers(i) - 1, 64))
        end do
    end function

    integer function convert_group(group, pass_count, converted) result(status)
        type(wg_group_t), intent(in) :: group
        integer, intent(in) :: pass_count
        type(wg_group), intent(out) :: converted
        status = check_number('in a group, the last pass', group%last, pass_count)
        if (status == WG_OK) then
            status = check_number('in a group, the first pass', group%first, group%last)
        end if
        if (status == WG_OK .and. group%repeat == WG_REPEAT_UNTIL_ZERO) then
            status = check_number('in a group, total', group%total, max_totals)
            if (status == WG_OK) converted%total = int(group%total - 1, c_int32_t)
        end if
        if (status /= WG_OK) return
        converted%first_pass = int(group%first - 1, c_int32_t)
        converted%pass_count = int(group%last - group%first + 1, c_int32_t)
        converted%repeat = int(group%repeat, c_int32_t)
        converted%turns = max(group%turns, 0)
    end function

end module worldgate_schema
