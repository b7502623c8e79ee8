! One entity drifts through five cells.
module drifting
    use worldgate
    implicit none
    integer :: cells = 0

    type, extends(wg_model_t) :: drift_t
    contains
        procedure :: initialise_cell, cell_tick
    end type

contains

    subroutine initialise_cell(self, info)
        class(drift_t), intent(inout) :: self
        type(wg_cell_info), intent(in) :: info
        cells = cells + 1
    end subroutine

    subroutine cell_tick(self, cell)
        class(drift_t), intent(inout) :: self
        type(wg_cell_t), intent(inout), target :: cell
        real(c_double), pointer :: x(:)
        x => cell%position(1)
        x = x + 1
    end subroutine

end module drifting

program drift
    use drifting
    implicit none
    type(wg_world_t) :: world
    type(wg_space_t) :: space
    type(wg_octree_params) :: params
    type(drift_t) :: model
    real(c_double) :: at(3, 1) = 0

    params = wg_default_params()
    params%cell_size = 4
    params%flags = WG_DISABLE_ASYNC_CELLS
    if (world%create() /= WG_OK) error stop 1
    if (space%create(world, params, model) /= WG_OK) error stop 2
    if (space%spawn([1_c_int64_t], at) /= WG_OK) error stop 3
    if (space%run(18) /= WG_OK) error stop 4
    if (space%positions([1_c_int64_t], at) /= WG_OK) error stop 5
    if (space%destroy() /= WG_OK) error stop 6
    print '(a, i0, a, i0, a)', 'x = ', nint(at(1, 1)), ' after ', cells, ' cells'
end program drift
