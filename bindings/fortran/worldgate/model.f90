! A model that runs in cells, and the C callbacks that reach it.
module worldgate_model
    use worldgate_c
    use worldgate_text
    use worldgate_fields
    use worldgate_grid
    use worldgate_schema
    use worldgate_cell
    use worldgate_tile
    implicit none
    private
    public :: callbacks_for, tile_callback

    ! Each cell worker owns a copy, as a cache for its area. Calls on one copy never overlap.
    type, public, abstract :: wg_model_t
        type(c_ptr), private :: world = c_null_ptr
        integer(c_int32_t), private :: status = WG_OK
        ! A procedure cannot share a name with these, so a likely misspelling does not compile.
        logical(c_bool), private :: initialize_cell = .false., init_cell = .false.
        logical(c_bool), private :: deinitialize_cell = .false., deinit_cell = .false.
        logical(c_bool), private :: deactivate_cell = .false., after_tick = .false.
    contains
        ! Steps the entities of one kind in one cell, in one pass.
        procedure(tick_callback), deferred :: cell_tick
        ! The rest are optional. They run when those of wg_cell_callbacks and wg_pass do.
        procedure :: initialise_cell => ignore, activate_cell => ignore
        procedure :: deinitialise_cell => ignore, estimate_load, tile_tick
        procedure :: fail
    end type

    abstract interface
        subroutine tick_callback(self, cell)
            import
            class(wg_model_t), intent(inout) :: self
            type(wg_cell_t), intent(inout), target :: cell
        end subroutine
    end interface

    ! What the cell workers of one space share.
    type, public :: setting_t
        class(wg_model_t), allocatable :: model
        type(wg_field_t), allocatable :: fields(:)
        type(wg_kind_t), allocatable :: kinds(:)
        type(wg_grid_t) :: grid
        type(c_ptr) :: world
        integer :: dimensions
    end type

    type :: state_t
        class(wg_model_t), allocatable :: model
        type(wg_cell_t) :: cell
    end type

contains

    ! Fails the World. The callback that calls this counts as failed, and should return.
    subroutine fail(self, message)
        class(wg_model_t), intent(inout) :: self
        character(*), intent(in) :: message
        call fail_world(self%world, message)
        self%status = WG_FAILED
    end subroutine

    subroutine ignore(self, info)
        class(wg_model_t), intent(inout) :: self
        type(wg_cell_info), intent(in) :: info
        associate (unused => self, also_unused => info); end associate
    end subroutine

    ! `load` comes preset to the number of entities that are left.
    subroutine estimate_load(self, info, load)
        class(wg_model_t), intent(inout) :: self
        type(wg_cell_info), intent(in) :: info
        real(c_double), intent(inout) :: load
        associate (unused => self, also_unused => info, unchanged => load); end associate
    end subroutine

    ! A grid pass calls it on several threads at once, all with the same copy of the model.
    subroutine tile_tick(self, tile)
        class(wg_model_t), intent(in) :: self
        type(wg_tile_t), intent(inout), target :: tile
        associate (unused => self); end associate
        call tile%fail('the space has a grid pass, but its model has no tile_tick')
    end subroutine

    type(c_funptr) function tile_callback()
        tile_callback = c_funloc(call_tile_tick)
    end function

    type(wg_cell_callbacks) function callbacks_for(setting) result(callbacks)
        type(setting_t), pointer, intent(in) :: setting
        callbacks%size = c_sizeof(callbacks)
        callbacks%user = c_loc(setting)
        callbacks%create_state = c_funloc(create_state)
        callbacks%destroy_state = c_funloc(destroy_state)
        callbacks%initialise_cell = c_funloc(call_initialise)
        callbacks%activate_cell = c_funloc(call_activate)
        callbacks%cell_tick = c_funloc(call_tick)
        callbacks%estimate_load = c_funloc(call_estimate)
        callbacks%deinitialise_cell = c_funloc(call_deinitialise)
    end function

    integer(c_int32_t) function create_state(user, address) bind(c, name='')
        type(c_ptr), value :: user
        type(c_ptr), intent(out) :: address
        type(setting_t), pointer :: setting
        type(state_t), pointer :: state
        call c_f_pointer(user, setting)
        allocate (state)
        allocate (state%model, source=setting%model)
        address = c_loc(state)
        create_state = WG_OK
    end function

    subroutine destroy_state(user, address) bind(c, name='')
        type(c_ptr), value :: user, address
        type(state_t), pointer :: state
        state => enter(user, address)
        call free_queries(state%cell)
        deallocate (state)
    end subroutine

    ! Readies a worker's state for one callback.
    function enter(user, address) result(state)
        type(c_ptr), intent(in) :: user, address
        type(setting_t), pointer :: setting
        type(state_t), pointer :: state
        call c_f_pointer(user, setting)
        call c_f_pointer(address, state)
        state%model%world = setting%world
        state%model%status = WG_OK
    end function

    integer(c_int32_t) function call_tick(user, address, view) bind(c, name='')
        type(c_ptr), value :: user, address, view
        type(setting_t), pointer :: setting
        type(state_t), pointer :: state
        call c_f_pointer(user, setting)
        state => enter(user, address)
        call begin_tick(state%cell, view, setting%world, setting%fields, setting%kinds, setting%grid)
        call state%model%cell_tick(state%cell)
        call_tick = state%model%status
    end function

    integer(c_int32_t) function call_tile_tick(user, view) bind(c, name='')
        type(c_ptr), value :: user, view
        type(setting_t), pointer :: setting
        type(wg_tile_t), target :: tile
        call c_f_pointer(user, setting)
        call begin_tile(tile, view, setting%world, setting%grid)
        call setting%model%tile_tick(tile)
        call_tile_tick = status_of_tile(tile)
    end function

    integer(c_int32_t) function call_estimate(user, address, info, load) bind(c, name='')
        type(c_ptr), value :: user, address
        type(wg_cell_info), intent(in) :: info
        real(c_double), intent(inout) :: load
        type(state_t), pointer :: state
        state => enter(user, address)
        call state%model%estimate_load(info, load)
        call_estimate = state%model%status
    end function

    integer(c_int32_t) function call_initialise(user, address, info) bind(c, name='')
        type(c_ptr), value :: user, address
        type(wg_cell_info), intent(in) :: info
        type(state_t), pointer :: state
        state => enter(user, address)
        call state%model%initialise_cell(info)
        call_initialise = state%model%status
    end function

    integer(c_int32_t) function call_activate(user, address, info) bind(c, name='')
        type(c_ptr), value :: user, address
        type(wg_cell_info), intent(in) :: info
        type(state_t), pointer :: state
        state => enter(user, address)
        call state%model%activate_cell(info)
        call_activate = state%model%status
    end function

    integer(c_int32_t) function call_deinitialise(user, address, info) bind(c, name='')
        type(c_ptr), value :: user, address
        type(wg_cell_info), intent(in) :: info
        type(state_t), pointer :: state
        state => enter(user, address)
        call state%model%deinitialise_cell(info)
        call_deinitialise = state%model%status
    end function

end module worldgate_model
