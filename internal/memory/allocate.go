package memory

// Allocate returns zeros that will all be written to. Megabytes of them are put in huge pages.
func Allocate(size int) []byte {
	const worthwhile = 4 << 20
	data := make([]byte, size)
	if size >= worthwhile {
		AdviseHugePages(data)
	} else {
		clear(data) // a fresh page that is read before it is written faults twice
	}
	return data
}
