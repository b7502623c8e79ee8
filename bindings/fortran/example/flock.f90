! Boids on a torus: each steers toward its neighbours, matches their heading, and keeps its
! distance. It is the model of c_examples/boids.h.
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
        params%skin = 3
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
        real(dp), pointer, contiguous :: ghost_x(:), ghost_y(:), ghost_vx(:), ghost_vy(:)
        real(dp), allocatable :: urges(:, :), chance(:, :)
        x => cell%position(1)
        y => cell%position(2)
        call cell%column(field_vx, vx)
        call cell%column(field_vy, vy)
        ghost_x => cell%ghost_position(1)
        ghost_y => cell%ghost_position(2)
        call cell%ghost_column(field_vx, ghost_vx)
        call cell%ghost_column(field_vy, ghost_vy)

        ! For each boid: the sums of its neighbours' urges along x and y, and their number. The
        ! last block may write past the last row.
        allocate (urges(cell%count + WG_LANES, 3), chance(cell%count, 2))
        if (self%plain_lists) then
            call with_lists(cell, x, y, ghost_x, ghost_y, ghost_vx, ghost_vy, urges)
        else
            call with_blocks(cell, ghost_x, ghost_y, ghost_vx, ghost_vy, urges)
        end if
        call cell%random_columns(chance)
        call steer(x, y, vx, vy, urges, chance)
        call cell%add_to_total(1, vx)
        call cell%add_to_total(2, vy)
    end subroutine

    ! How strongly a neighbour draws a boid toward itself. It is negative for one that is too close.
    elemental real(dp) function attraction(squared_distance)
        real(dp), intent(in) :: squared_distance
        attraction = cohesion - separation/(squared_distance + 1)
    end function

    ! The simple way. Fortran may regroup a sum, except across brackets.
    subroutine with_lists(cell, own_x, own_y, x, y, vx, vy, urges)
        type(wg_cell_t), intent(inout), target :: cell
        real(dp), intent(in), contiguous :: own_x(:), own_y(:), x(:), y(:), vx(:), vy(:)
        real(dp), intent(out), contiguous :: urges(:, :)
        integer, pointer, contiguous :: near(:)
        real(dp) :: dx, dy, pull, urge_x, urge_y
        integer :: row, i
        do row = 1, cell%count
            near => cell%neighbours(row)
            urge_x = 0
            urge_y = 0
            do i = 1, size(near)
                dx = x(near(i)) - own_x(row)
                dy = y(near(i)) - own_y(row)
                pull = attraction(dx*dx + dy*dy)
                urge_x = urge_x + (pull*dx + alignment*vx(near(i)))
                urge_y = urge_y + (pull*dy + alignment*vy(near(i)))
            end do
            urges(row, :) = [urge_x, urge_y, real(size(near), dp)]
        end do
    end subroutine

    ! The fast way, with one boid in each SIMD lane. It gives the same bits.
    subroutine with_blocks(cell, x, y, vx, vy, urges)
        type(wg_cell_t), intent(inout), target :: cell
        real(dp), intent(in), contiguous :: x(:), y(:), vx(:), vy(:)
        real(dp), intent(out), contiguous :: urges(:, :)
        type(wg_block_t) :: lanes
        real(dp), dimension(WG_LANES) :: own_x, own_y, own, urge_x, urge_y, count
        real(dp) :: other, dx, dy, squared, pull, weight
        integer :: number, i, slot, lane
        do number = 1, cell%block_count()
            call cell%block(number, lanes)
            own_x = lanes%position(:, 1)
            own_y = lanes%position(:, 2)
            own = lanes%slots
            urge_x = 0
            urge_y = 0
            count = 0
            do i = 1, size(lanes%candidates)
                slot = lanes%candidates(i)
                other = slot
                do lane = 1, WG_LANES
                    dx = x(slot) - own_x(lane)
                    dy = y(slot) - own_y(lane)
                    squared = dx*dx + dy*dy
                    pull = attraction(squared)
                    ! 1 for another boid within the radius, and otherwise 0.
                    weight = merge(1.0_dp, 0.0_dp, squared <= radius**2)
                    weight = min(weight, abs(own(lane) - other))
                    urge_x(lane) = urge_x(lane) + weight*(pull*dx + alignment*vx(slot))
                    urge_y(lane) = urge_y(lane) + weight*(pull*dy + alignment*vy(slot))
                    count(lane) = count(lane) + weight
                end do
            end do
            ! A copy of a whole array would keep that sum out of the registers.
            do lane = 1, WG_LANES
                urges(lanes%first + lane - 1, :) = [urge_x(lane), urge_y(lane), count(lane)]
            end do
        end do
    end subroutine

    ! Turns each velocity by the neighbours' mean urge and by chance, and keeps its speed.
    subroutine steer(x, y, vx, vy, urges, chance)
        real(dp), intent(inout), contiguous :: x(:), y(:), vx(:), vy(:)
        real(dp), intent(in), contiguous :: urges(:, :), chance(:, :)
        real(dp) :: share, length, scale
        integer :: row
        do row = 1, size(x)
            share = 1/max(urges(row, 3), 1.0_dp)
            vx(row) = vx(row) + (urges(row, 1)*share + noise*(chance(row, 1) - 0.5_dp))
            vy(row) = vy(row) + (urges(row, 2)*share + noise*(chance(row, 2) - 0.5_dp))
            length = sqrt(vx(row)*vx(row) + vy(row)*vy(row))
            scale = speed/merge(length, 1.0_dp, length > 0)
            vx(row) = vx(row)*scale
            vy(row) = vy(row)*scale
        end do
        x = x + vx
        y = y + vy
    end subroutine

end module flock
