package linking

var (
	RefreshShared = (*Service).refreshShared
	AskFor        = (*Service).askFor
	UnservedFloor = (*Service).unservedFloor
)
