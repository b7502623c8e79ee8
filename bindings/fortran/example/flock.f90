! Boids on a torus: each steers toward its neighbours, matches their heading, and keeps its
! distance. It gives the same bits as c_examples/boids.h.
module flock
    use, intrinsic :: iso_fortran_env, only: int64, dp => real64
    use worldgate
    implicit none
    private
    public :: make_flock, speed

    real(dp), parameter :: radius = 10, speed = 0.7_dp, mean_neighbours = 15
    real(dp), parameter :: cohesion = 0.01_dp, alignment = 0.5_dp, separation = 2, noise = 0.3_dp
    integer, parameter :: field_vx = 1, field_vy = 2

    type, extends(wg_model_t) :: flock_t
        logical :: plain_lists = .false.
        real(dp), pointer, contiguous :: x(:), y(:), vx(:), vy(:)
    contains
        procedure :: cell_tick
    end type

contains

    ! Scatters boids at rest.
    integer function make_flock(space, world, count, plain_lists) result(status)
        type(wg_space_t), intent(out) :: space
        type(wg_world_t), intent(in) :: world
        integer, intent(in) :: count
        logical, intent(in) :: plain_lists
        type(flock_t) :: model
        type(wg_octree_params) :: params
        type(wg_random_t) :: random
        real(dp), allocatable :: positions(:, :)
        integer(int64) :: id

        model%plain_lists = plain_lists
        params = wg_default_params()
        params%dimensions = 2
        params%radius = radius
        params%period(1:2) = radius*sqrt((acos(-1.0_dp)*count)/mean_neighbours)
        status = space%create(world, params, model, [wg_field_t('vx', shared=.true.), &
                                                     wg_field_t('vy', shared=.true.)])
        if (status /= WG_OK) return

        allocate (positions(2, count))
        do id = 0, count - 1
            random = wg_random_t(wg_random_stream(1_int64, id, 0_int64))
            call random%uniform(positions(:, id + 1))
        end do
        status = space%spawn([(id, id=0, count - 1)], positions*params%period(1))
    end function

    subroutine cell_tick(self, cell)
        class(flock_t), intent(inout) :: self
        type(wg_cell_t), intent(inout), target :: cell
        real(dp), pointer, contiguous :: x(:), y(:), vx(:), vy(:)
        self%x => cell%position(1)
        self%y => cell%position(2)
        call cell%column(field_vx, self%vx)
        call cell%column(field_vy, self%vy)
        x => cell%ghost_position(1)
        y => cell%ghost_position(2)
        call cell%ghost_column(field_vx, vx)
        call cell%ghost_column(field_vy, vy)
        if (self%plain_lists) then
            call with_lists(self, cell, x, y, vx, vy)
        else
            call with_blocks(self, cell, x, y, vx, vy)
        end if
        call cell%add_to_total(1, self%vx)
        call cell%add_to_total(2, self%vy)
    end subroutine

    ! How strongly a neighbour draws a boid toward itself. It is negative for one that is too close.
    elemental real(dp) function attraction(squared_distance)
        real(dp), intent(in) :: squared_distance
        attraction = cohesion - separation/(squared_distance + 1)
    end function

    ! The simple way. Fortran may regroup a sum, except across brackets.
    subroutine with_lists(self, cell, x, y, vx, vy)
        type(flock_t), intent(in) :: self
        type(wg_cell_t), intent(inout), target :: cell
        real(dp), intent(in), contiguous :: x(:), y(:), vx(:), vy(:)
        integer, pointer, contiguous :: near(:)
        real(dp) :: dx, dy, pull, urge_x, urge_y
        integer :: row, i
        do row = 1, cell%count
            near => cell%neighbours(row)
            urge_x = 0
            urge_y = 0
            do i = 1, size(near)
                dx = x(near(i)) - self%x(row)
                dy = y(near(i)) - self%y(row)
                pull = attraction(dx*dx + dy*dy)
                urge_x = urge_x + (pull*dx + alignment*vx(near(i)))
                urge_y = urge_y + (pull*dy + alignment*vy(near(i)))
            end do
            call steer(self, cell, row, urge_x, urge_y, real(size(near), dp))
        end do
    end subroutine

    ! The fast way, with one boid in each SIMD lane.
    subroutine with_blocks(self, cell, x, y, vx, vy)
        type(flock_t), intent(in) :: self
        type(wg_cell_t), intent(inout), target :: cell
        real(dp), intent(in), contiguous :: x(:), y(:), vx(:), vy(:)
        type(wg_block_t) :: lanes
        real(dp), dimension(WG_LANES) :: own, urge_x, urge_y, count
        real(dp) :: dx, dy, squared, pull, drag_x, drag_y, weight
        integer :: number, i, slot, lane, row
        logical :: near
        do number = 1, cell%block_count()
            call cell%block(number, lanes)
            own = lanes%slots
            urge_x = 0
            urge_y = 0
            count = 0
            do i = 1, size(lanes%candidates)
                slot = lanes%candidates(i)
                drag_x = alignment*vx(slot)
                drag_y = alignment*vy(slot)
                !GCC$ unroll 1
                do lane = 1, WG_LANES
                    dx = x(slot) - lanes%position(lane, 1)
                    dy = y(slot) - lanes%position(lane, 2)
                    squared = dx*dx + dy*dy
                    pull = attraction(squared)
                    near = squared <= radius**2 .and. abs(own(lane) - slot) > 0
                    weight = merge(1.0_dp, 0.0_dp, near)
                    urge_x(lane) = urge_x(lane) + weight*(pull*dx + drag_x)
                    urge_y(lane) = urge_y(lane) + weight*(pull*dy + drag_y)
                    count(lane) = count(lane) + weight
                end do
            end do
            do lane = 1, lanes%count
                row = lanes%first + lane - 1
                call steer(self, cell, row, urge_x(lane), urge_y(lane), count(lane))
            end do
        end do
    end subroutine

    subroutine steer(self, cell, row, urge_x, urge_y, count)
        type(flock_t), intent(in) :: self
        type(wg_cell_t), intent(inout) :: cell
        integer, value :: row
        real(dp), value :: urge_x, urge_y, count
        type(wg_random_t) :: random
        real(dp) :: kick_x, kick_y, vx, vy, share, length, scale
        random = cell%random(row)
        call random%uniform(kick_x)
        call random%uniform(kick_y)
        share = 0
        if (count > 0) share = 1/count
        vx = (self%vx(row) + urge_x*share) + noise*(kick_x - 0.5_dp)
        vy = (self%vy(row) + urge_y*share) + noise*(kick_y - 0.5_dp)
        length = sqrt(vx*vx + vy*vy)
        scale = 0
        if (length > 0) scale = speed/length
        self%vx(row) = vx*scale
        self%vy(row) = vy*scale
        self%x(row) = self%x(row) + vx*scale
        self%y(row) = self%y(row) + vy*scale
    end subroutine

end module flock
