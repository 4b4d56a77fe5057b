# Keeps updatedb from walking millions of chunk files every night:
#   sed -i -f updatedb.sed /etc/updatedb.conf
/^PRUNEFS/{/fuse\.zarrfs/!s/"/"fuse.zarrfs /}
