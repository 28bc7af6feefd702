package workloads

// Variations returns the settings of its own with which a hunt tries the workload.
// They are its defaults, unless it has a method Variations() []Workload. Under each
// of them, a store that keeps its promises must pass the workload's checks.
func (k Kind) Variations() []Workload {
	if v, ok := k.defaults.(interface{ Variations() []Workload }); ok {
		return v.Variations()
	}
	return []Workload{k.defaults}
}
