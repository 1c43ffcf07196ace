package memory

// Allocate returns zeros that will all be written to. Megabytes of them are put in huge pages.
func Allocate(size int) []byte {
	const worthwhile = 4 << 20
	data := make([]byte, size)
	if size >= worthwhile {
		AdviseHugePages(data)
	}
	return data
}
