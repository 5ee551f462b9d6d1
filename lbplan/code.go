package lbplan

// Code says what kind of thing a message is about. Messages are for people who run safelb, and
// their words may change. A code keeps its meaning, so programs can act on it, or choose their
// own words. A later release may add codes, and give one to what had a general code.
type Code string

// The codes of a [Problem]. Those from InvalidDomain on can concern one domain.
const (
	InvalidSpec    Code = "invalid-spec"     // any problem that has no code of its own
	NoLoadBalancer Code = "no-load-balancer" // the load balancer or the certificate map that the spec builds on is not there
	NotOwned       Code = "not-owned"        // a resource must change that the spec neither made nor adopts
	InvalidDomain  Code = "invalid-domain"   // it is no host name, or these settings cannot get it a certificate
	DomainTaken    Code = "domain-taken"     // it would rely on someone else's entry, authorization or certificate
	LeavesGap      Code = "leaves-gap"       // it is served, and would be without a certificate for a time
	NoSlot         Code = "no-slot"          // the proxy's list of certificates is full
	NoQuota        Code = "no-quota"         // a quota has no room; also a note's
)

// The codes of what keeps a certificate from being issued, in a [DomainStatus] or a [Note].
const (
	ChallengeMissing  Code = "challenge-missing"  // the CNAME of its authorization is missing or wrong
	PointsElsewhere   Code = "points-elsewhere"   // its addresses are missing, or are not the load balancer's alone
	CAAForbids        Code = "caa-forbids"        // its CAA records exclude Google's authorities, or cannot be read
	NotDelegated      Code = "not-delegated"      // its zone is not delegated, or may not be
	RateLimited       Code = "rate-limited"       // the certificate authority's rate limit has to pass
	SharesCertificate Code = "shares-certificate" // another name on its certificate fails
	Expired           Code = "expired"            // the certificate that served it has expired
	IssuanceFailed    Code = "issuance-failed"    // any other cause
)

// The codes of a [Note] that has none of its own.
const (
	Information Code = "information"
	Warning     Code = "warning"
)

// The codes of what to do next, in a [DomainStatus], and of what a step waits for.
const (
	RunApply          Code = "run-apply"          // plan and apply
	PublishRecords    Code = "publish-records"    // the domain's owner must publish records
	FixDNS            Code = "fix-dns"            // the domain's records must be corrected
	UploadCertificate Code = "upload-certificate" // an uploaded certificate has expired, or soon will
	DeleteCertificate Code = "delete-certificate" // a failed certificate must be deleted before another is requested
	ChangeSpec        Code = "change-spec"        // the spec must drop the domain, or mend what refuses it
	AllowHazard       Code = "allow-hazard"       // a step is held, or a domain left out, for a hazard
	AwaitIssuance     Code = "await-issuance"     // Google has yet to issue a certificate
	AwaitSpread       Code = "await-spread"       // a change has yet to reach every front end or cache
	AwaitBackend      Code = "await-backend"      // a backend is not healthy or ready yet
	AwaitWrite        Code = "await-write"        // a write was sent, and its outcome is not known yet
)
