! Code that a compiler would fuse.
subroutine move(x, v, dt)
    use worldgate
    implicit none
    double precision, intent(inout) :: x
    double precision, intent(in) :: v, dt
    x = x + v*dt
end subroutine
