module cartouche/bench/libraries

go 1.26.0

require (
	github.com/parquet-go/parquet-go v0.32.1
	github.com/xuri/excelize/v2 v2.11.1
)
