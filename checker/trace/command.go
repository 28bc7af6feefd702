package trace

// The events of a run whose workload is a command.
const (
	Ran     EventType = "ran"     // the command ran from Time to Done, and ended as Text says
	Overran EventType = "overran" // likewise, but it was killed, as long after it should have ended as Text says
	Talked  EventType = "talked"  // in one such run, it first sent data to a node at Time, and last at Done
)

// Success is how a process ends that has not failed.
const Success = "exit status 0"
