#!/bin/bash
# browser.sh HOST...: the process tree of a browser. HOST is the child that talks to cameld.
cd /tmp/browser || exit
echo $$ >browser.pid
(exec -a "browser --type=renderer" sleep infinity) &
echo $! >renderer.pid
"$@" >host.out &
echo $! >host.pid
wait $!
echo $? >host.status
wait
