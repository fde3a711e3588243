package agents

// WaitsSeen returns the [threads.Grant.Waits] of the latest record that the worker has taken in.
func (w *Worker) WaitsSeen(grant string) int {
	rec := w.recordingOf(grant)
	rec.mu.Lock()
	defer rec.mu.Unlock()
	return rec.waits
}
