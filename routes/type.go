package routes

// Type is a kind of Application Load Balancer. It decides limits, features and some
// details of matching.
type Type string

// The kinds of load balancer that use a URL map.
const (
	Classic             Type = "classic"
	GlobalExternal      Type = "global-external"
	RegionalExternal    Type = "regional-external"
	RegionalInternal    Type = "regional-internal"
	CrossRegionInternal Type = "cross-region-internal"
)

// Types returns every Type.
func Types() []Type {
	return []Type{Classic, GlobalExternal, RegionalExternal, RegionalInternal, CrossRegionInternal}
}

func (t Type) regional() bool { return t == RegionalExternal || t == RegionalInternal }
func (t Type) internal() bool { return t == RegionalInternal || t == CrossRegionInternal }

// Limits of the API that are the same for every type.
const (
	maxHostsPerRule        = 1000
	maxRulesPerMatcher     = 1000
	maxPredicates          = 1000
	maxBackends            = 2500
	maxWeightedBackends    = 10
	maxWeight              = 1000
	maxTemplatesPerMatcher = 100
	maxTemplateOperators   = 5
	maxRegexesPerMatcher   = 5
	maxRegexLength         = 250
	maxHostLength          = 255
	maxPathLength          = 1024
	maxDescriptionLength   = 1024
	maxTests               = 100
	maxClassicTests        = 10000
)

// Limits of this package, far above those of the API. They keep time and memory linear.
const (
	maxInputBytes     = 16 << 20
	maxPatternLength  = 4096
	maxRegexProgram   = 1 << 20   // instructions, over all the regexes of a map
	maxInheritedBytes = 128 << 20 // of header edits and error pages, counted once for each destination
	maxHeaderEdits    = 256       // in one headerAction
)

func (t Type) maxBytes() int {
	if t == Classic {
		return 64 << 10
	}
	return 1 << 20
}

// maxHostRules also limits the number of path matchers.
func (t Type) maxHostRules() int {
	if t.internal() {
		return 2000
	}
	return 1000
}
