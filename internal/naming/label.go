package naming

// WaitingLabel is on a resource that is waiting to go, where nothing else records when that wait began.
const WaitingLabel = "safelb-waiting"
