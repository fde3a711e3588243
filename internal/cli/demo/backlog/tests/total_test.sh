expect 5000 total 5000
