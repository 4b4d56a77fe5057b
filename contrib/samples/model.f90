! Reads its forcing as a model would: it expects t2(lon, lat, time), and converts nothing.
program model
  use netcdf
  implicit none
  character(len=256) :: path
  character(len=64) :: units, calendar
  integer :: file, variable, time
  real :: t2(12, 6)
  double precision :: hours(12)

  call get_command_argument(1, path)
  call check(nf90_open(path, nf90_nowrite, file))
  call check(nf90_inq_varid(file, "t2", variable))
  call check(nf90_get_att(file, variable, "units", units))
  call check(nf90_get_var(file, variable, t2, start=[1, 1, 3], count=[12, 6, 1]))
  call check(nf90_inq_varid(file, "time", time))
  call check(nf90_get_att(file, time, "calendar", calendar))
  call check(nf90_get_var(file, time, hours))
  print '(a, f6.0, 3a, f7.2, 1x, a)', "March begins at hour", hours(3), " of ", trim(calendar), &
    "; the first cell has", t2(1, 1), trim(units)
contains
  subroutine check(status)
    integer, intent(in) :: status
    if (status /= nf90_noerr) error stop nf90_strerror(status)
  end subroutine
end program
