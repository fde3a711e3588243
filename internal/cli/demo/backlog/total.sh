# total prints what a cart costs. All amounts are in cents.
total() {
	echo "$1"
}
