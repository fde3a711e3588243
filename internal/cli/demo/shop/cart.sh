# total reads lines of "price quantity", in cents, and prints their sum.
total() {
	sum=0
	while read -r price quantity; do
		sum=$((sum + price))
	done
	echo "$sum"
}
