for file in *.sh; do
	[ "$file" = test.sh ] || . "./$file"
done

failed=0
expect() {
	want=$1
	shift
	got=$("$@")
	if [ "$got" = "$want" ]; then
		echo "ok    $*"
	else
		echo "FAIL  $*: got $got, want $want"
		failed=1
	fi
}

for file in tests/*_test.sh; do
	. "./$file"
done
exit $failed
