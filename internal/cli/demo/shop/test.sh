. ./cart.sh

failed=0
check() {
	got=$(printf "$2" | total)
	if [ "$got" = "$3" ]; then
		echo "ok    $1"
	else
		echo "FAIL  $1: got $got, want $3"
		failed=1
	fi
}

check "an empty cart" "" 0
check "one of each" "250 1\n100 1\n" 350
check "three of one" "250 3\n100 1\n" 850
exit $failed
