package parallel

import "cmp"

// Both does two things at once, the second on the caller's goroutine, and returns the
// first's error or else the second's. A panic in either is an error, as in Protect.
func Both(other, own func() error) error {
	done := make(chan error, 1)
	go func() { done <- Protect(other) }()
	err := Protect(own)
	return cmp.Or(<-done, err)
}
