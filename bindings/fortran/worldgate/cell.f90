! What cell_tick works on. Rows, slots, axes, fields, kinds, passes, blocks, messages, totals,
! layers and sites count from 1.
!
! A wrong argument fails the World. The call then gives something harmless, so that the callback
! can run to its end with no test after each line.
module worldgate_cell
    use worldgate_c
    use worldgate_text
    use worldgate_fields
    use worldgate_grid
    use worldgate_schema
    use worldgate_random
    implicit none
    private
    public :: begin_tick, free_queries

    ! The entities of one kind in one cell, in one pass. Every pointer that it gives is valid for
    ! this call of cell_tick only.
    type, public :: wg_cell_t
        ! The entities that the cell owns.
        integer :: count = 0
        integer :: message_count = 0
        integer :: kind = 1, pass = 1
        ! How many turns the pass's innermost group has had before this one.
        integer :: turn = 0
        ! The cell as C sees it: view%info, view%tick, view%radius and so on.
        type(wg_cell), pointer :: view => null()
        type(c_ptr), private :: world = c_null_ptr
        type(wg_field_t), pointer, private :: fields(:) => null()
        type(wg_kind_t), pointer, private :: kinds(:) => null()
        type(wg_grid_t), pointer, private :: grid => null()
        ! The cell that cell_tick was given heads a list of the cells that its queries give. Those
        ! without a view are kept from earlier calls, and are free.
        type(wg_cell_t), pointer, private :: head => null(), next => null()
        logical, private :: failed = .false.
        ! Slots from 1, for each search, and the rows that act.
        integer, allocatable, private :: near(:), about(:), closest(:), candidates(:), at_site(:)
        integer, allocatable, private :: actors(:)
        ! These stand in for a column or a layer that was asked for wrongly.
        integer(c_int64_t), allocatable, private :: spare(:), spare_sites(:)
    contains
        procedure, non_overridable :: ids, position, ghost_ids, ghost_position
        procedure, non_overridable :: neighbours, around, block_count, block => read_block
        procedure, non_overridable :: query, nearest => nearest_to, acting
        procedure, non_overridable :: random, random_columns, remove, spawn, spawn_copy, send, message
        procedure, non_overridable :: add_to_total, total => total_so_far, last_total
        procedure, non_overridable :: read_grid, deposit, site_numbers, empty_sites, occupants
        procedure, non_overridable, private :: window_real64, window_real32, window_int64, window_int32
        procedure, non_overridable, private :: own_real64, own_real32, own_int64, own_int32
        procedure, non_overridable, private :: ghost_real64, ghost_real32, ghost_int64, ghost_int32
        ! A field with several scalars has them side by side, one entity after another.
        generic :: column => own_real64, own_real32, own_int64, own_int32
        generic :: ghost_column => ghost_real64, ghost_real32, ghost_int64, ghost_int32
        ! A whole layer, which reaches beyond the walls by the grid's reach and must not be written.
        generic :: window => window_real64, window_real32, window_int64, window_int32
    end type

    ! Rows `first` to `first + count - 1`, one in each lane. Spare lanes repeat the last.
    type, public :: wg_block_t
        real(c_double) :: position(WG_LANES, 3)
        ! Each lane's own slot. Among the ghosts of another kind it is 0.
        integer :: slots(WG_LANES)
        integer :: first, count
        ! Includes every lane's neighbours, until the next block is read.
        integer, pointer, contiguous :: candidates(:)
    end type

    ! A message as its receiver, the entity in `row`, sees it. One from the host has no `source`.
    type, public :: wg_message_t
        integer :: row = 0
        logical :: from_host = .false.
        integer(c_int64_t) :: source = 0
        ! For `transfer`.
        integer(c_int8_t), pointer, contiguous :: bytes(:) => null()
    end type

    ! Some of a cell's entities as the C interface takes them, and what that points to.
    type :: places_t
        type(wg_places) :: view
        integer(c_int32_t), allocatable :: rows(:)
        real(c_double), allocatable :: points(:, :)
    end type

contains

    subroutine begin_tick(cell, view, world, fields, kinds, grid)
        type(wg_cell_t), intent(inout), target :: cell
        type(c_ptr), intent(in) :: view, world
        type(wg_field_t), intent(in), target :: fields(:)
        type(wg_kind_t), intent(in), target :: kinds(:)
        type(wg_grid_t), intent(in), target :: grid
        type(wg_cell_t), pointer :: earlier
        cell%head => cell
        cell%world = world
        cell%fields => fields
        cell%kinds => kinds
        cell%grid => grid
        call take_view(cell, view)
        earlier => cell%next
        do while (associated(earlier))
            earlier%view => null()
            earlier => earlier%next
        end do
    end subroutine

    subroutine take_view(cell, view)
        type(wg_cell_t), intent(inout) :: cell
        type(c_ptr), intent(in) :: view
        call c_f_pointer(view, cell%view)
        cell%count = int(cell%view%count)
        cell%message_count = int(cell%view%message_count)
        cell%kind = cell%view%kind + 1
        cell%pass = cell%view%pass + 1
        cell%turn = int(cell%view%turn)
        if (allocated(cell%spare)) deallocate (cell%spare)
        if (allocated(cell%near)) return
        allocate (cell%near(64), cell%about(64), cell%closest(0), cell%candidates(64))
        allocate (cell%at_site(0), cell%actors(0))
    end subroutine

    subroutine free_queries(cell)
        type(wg_cell_t), intent(inout) :: cell
        type(wg_cell_t), pointer :: first
        do while (associated(cell%next))
            first => cell%next
            cell%next => first%next
            deallocate (first)
        end do
    end subroutine

    ! Fails the World with this thread's last error, once, unless the status is WG_OK.
    subroutine require(self, status)
        class(wg_cell_t), intent(inout) :: self
        integer, intent(in) :: status
        character(:), allocatable :: cause
        if (status == WG_OK .or. self%failed) return
        self%failed = .true.
        call wg_error_message(cause)
        call fail_world(self%world, cause)
    end subroutine

    logical function in_range(self, what, number, last)
        class(wg_cell_t), intent(inout) :: self
        character(*), intent(in) :: what
        integer, intent(in) :: number, last
        in_range = number >= 1 .and. number <= last
        if (.not. in_range) call refuse_number(self, what, number, last)
    end function

    subroutine refuse_number(self, what, number, last)
        class(wg_cell_t), intent(inout) :: self
        character(*), intent(in) :: what
        integer, intent(in) :: number, last
        call require(self, check_number(what, number, last))
    end subroutine

    include 'worldgate/cell_columns.inc'
    include 'worldgate/cell_neighbours.inc'
    include 'worldgate/cell_grid.inc'

    ! The ascending rows that act in this pass. Those are the ones whose round it is, if the pass has
    ! rounds, and that no earlier pass has removed.
    function acting(self) result(rows)
        class(wg_cell_t), intent(inout), target :: self
        integer, pointer, contiguous :: rows(:)
        type(wg_slots), target :: found
        call require(self, int(wg_cell_acting(c_loc(self%view), c_loc(found%slots), &
                                              c_loc(found%count))))
        call count_from_1(found, self%actors)
        rows => self%actors(:found%count)
    end function

    ! A stream of the entity's. Each call in a tick gives new numbers.
    function random(self, row) result(stream)
        class(wg_cell_t), intent(inout) :: self
        integer, intent(in) :: row
        type(wg_random_t), target :: stream
        integer :: status
        if (.not. in_range(self, 'row', row, self%count)) return
        status = wg_cell_random(c_loc(self%view), int(row - 1, c_size_t), c_loc(stream%stream))
        if (status /= WG_OK) call require(self, status)
    end function

    ! Sets values(row, :) to the first numbers of each entity's stream. It is much faster than a
    ! call for each row. Each `stream` can be drawn once in a pass. The default, 0, is that of
    ! `random`.
    subroutine random_columns(self, values, stream)
        class(wg_cell_t), intent(inout) :: self
        real(c_double), intent(out), contiguous, target :: values(:, :)
        integer, intent(in), optional :: stream
        integer(c_int64_t) :: chosen
        integer :: status
        chosen = 0
        if (present(stream)) chosen = stream
        if (size(values, 1) == self%count) then
            status = wg_cell_random_columns_of(c_loc(self%view), chosen, &
                                               size(values, 2, c_size_t), c_loc(values))
        else
            status = refuse('random_columns needs one row for each entity')
        end if
        if (status /= WG_OK) values = 0
        call require(self, status)
    end subroutine

    ! Removes an entity when the tick ends, or before the next pass that has fresh neighbours.
    subroutine remove(self, row)
        class(wg_cell_t), intent(inout) :: self
        integer, intent(in) :: row
        if (.not. in_range(self, 'row', row, self%count)) return
        call require(self, int(wg_cell_remove(c_loc(self%view), int(row - 1, c_size_t))))
    end subroutine

    ! Adds an entity of the parent's kind, or of another. It comes when removed ones go. Fields that
    ! are not given are 0.
    subroutine spawn(self, parent_row, at, values, kind)
        class(wg_cell_t), intent(inout) :: self
        integer, intent(in) :: parent_row
        real(c_double), intent(in) :: at(:)
        type(wg_values_t), intent(in), optional :: values
        integer, intent(in), optional :: kind
        call give_birth(self, wg_cell_spawn_kind, parent_row, at, values, kind)
    end subroutine

    ! The same, but what is not given is copied from the parent as it is now. That is its position,
    ! and every field that both kinds have.
    subroutine spawn_copy(self, parent_row, at, values, kind)
        class(wg_cell_t), intent(inout) :: self
        integer, intent(in) :: parent_row
        real(c_double), intent(in), optional :: at(:)
        type(wg_values_t), intent(in), optional :: values
        integer, intent(in), optional :: kind
        call give_birth(self, wg_cell_spawn_copies, parent_row, at, values, kind)
    end subroutine

    subroutine give_birth(self, how, parent_row, at, values, kind)
        class(wg_cell_t), intent(inout) :: self
        procedure(wg_cell_spawn_kind) :: how
        integer, intent(in) :: parent_row
        real(c_double), intent(in), optional :: at(:)
        type(wg_values_t), intent(in), optional, target :: values
        integer, intent(in), optional :: kind
        type(c_ptr), target :: addresses(size(self%fields) + 1)
        real(c_double), target :: point(3)
        integer(c_int32_t), target :: parent
        type(c_ptr) :: place
        integer :: status, chosen
        if (.not. in_range(self, 'row', parent_row, self%count)) return
        parent = int(parent_row - 1, c_int32_t)
        chosen = self%kind
        if (present(kind)) chosen = kind
        status = check_kind(self%kinds, chosen)
        place = c_null_ptr
        if (status == WG_OK .and. present(at)) then
            status = check_positions([size(at), 1], int(self%view%dimensions), 1)
            if (status == WG_OK) point(:size(at)) = at
            place = c_loc(point)
        end if
        if (status == WG_OK) status = addresses_of(values, self%fields, 1, addresses)
        if (status == WG_OK) status = how(c_loc(self%view), int(chosen - 1, c_int32_t), 1_c_size_t, &
                                          c_loc(parent), place, c_loc(addresses))
        call require(self, status)
    end subroutine

    ! The message arrives in the next tick.
    subroutine send(self, row, to, bytes)
        class(wg_cell_t), intent(inout) :: self
        integer, intent(in) :: row
        type(wg_address), intent(in), target :: to
        integer(c_int8_t), intent(in), contiguous, target :: bytes(:)
        if (.not. in_range(self, 'row', row, self%count)) return
        call require(self, int(wg_cell_send(c_loc(self%view), int(row - 1, c_size_t), c_loc(to), &
                                            c_loc(bytes), size(bytes, kind=c_size_t))))
    end subroutine

    ! Messages come by row, then the host's, then by source and sequence.
    type(wg_message_t) function message(self, number)
        class(wg_cell_t), intent(inout), target :: self
        integer, intent(in) :: number
        type(wg_message), pointer :: inbox(:)
        if (.not. in_range(self, 'message', number, self%message_count)) then
            message%row = 1
            call c_f_pointer(spare(self), message%bytes, [0])
            return
        end if
        call c_f_pointer(self%view%messages, inbox, [self%message_count])
        message%row = inbox(number)%row + 1
        message%from_host = inbox(number)%from_host /= 0
        message%source = inbox(number)%source
        call c_f_pointer(inbox(number)%data, message%bytes, [inbox(number)%size])
    end function

    ! Adds values to one of this tick's totals. The sum is exact, so their order does not matter.
    subroutine add_to_total(self, number, values)
        class(wg_cell_t), intent(inout) :: self
        integer, intent(in) :: number
        real(c_double), intent(in), contiguous, target :: values(:)
        if (.not. in_range(self, 'total', number, max_totals)) return
        call require(self, int(wg_cell_add_to_total(c_loc(self%view), int(number - 1, c_size_t), &
                                                    c_loc(values), size(values, kind=c_size_t))))
    end subroutine

    ! What the passes of this tick have added to a total so far, each in its latest run.
    function total_so_far(self, number) result(total)
        class(wg_cell_t), intent(inout) :: self
        integer, intent(in) :: number
        type(wg_total), target :: total
        if (.not. in_range(self, 'total', number, max_totals)) return
        call require(self, int(wg_cell_total(c_loc(self%view), int(number - 1, c_size_t), &
                                             c_loc(total))))
    end function

    ! All that the tick before has added to a total.
    function last_total(self, number) result(total)
        class(wg_cell_t), intent(inout) :: self
        integer, intent(in) :: number
        type(wg_total), target :: total
        if (.not. in_range(self, 'total', number, max_totals)) return
        call require(self, int(wg_cell_last_total(c_loc(self%view), int(number - 1, c_size_t), &
                                                  c_loc(total))))
    end function

end module worldgate_cell
