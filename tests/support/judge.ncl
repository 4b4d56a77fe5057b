; Prints what NCL finds in the file `path`, as lines of KEY=VALUE. `dims` are those of its `v`.

procedure show(key, numbers)
local flat
begin
	flat = ndtooned(numbers)
	print(key + "=" + where(ismissing(flat), "nan", sprintf("%.17g", flat)))
end

begin
	f = addfile(path, "r")
	rank = dimsizes(dims)
	stored = f->v
	if (rank .eq. 3) then
		stored := stored($dims(0)$|:, $dims(1)$|:, $dims(2)$|:)
	end if

	; NCL leaves unpacking to the script.
	v = stored * 1d
	if (isatt(stored, "scale_factor")) then
		v = v * stored@scale_factor
	end if
	if (isatt(stored, "add_offset")) then
		v = v + stored@add_offset
	end if

	show("values", v)
	if (rank .eq. 3) then
		show("means", dim_avg_n(v, (/1, 2/)))
	else
		show("means", avg(v))
	end if
	show("y", f->$dims(rank - 2)$ * 1d)
	show("x", f->$dims(rank - 1)$ * 1d)
	if (dims(0) .eq. "time") then
		; A whole minute may come as 59.99999 seconds, so the caller rounds.
		time = f->time
		t = cd_calendar(time, 0)
		show("clock", t)
		if (isatt(time, "calendar")) then
			print("calendar=" + time@calendar)
		end if
	end if
end
