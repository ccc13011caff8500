package cell

// A Formula is an agent's whole step, as a flat list of operations on one value, x. That begins as the first input.
// All values are floats: true is 1, and an int is one that a float holds exactly.
type Formula struct {
	Ops []Op
	// Scale and Offset are those of a last [Line], since most formulas end in one.
	Scale, Offset float64
	// Reads are done first. Registers 0 and 1 need none: they begin as the first two inputs, if those are floats.
	Reads []Read
	// Results has the register of each attribute. It is nil if the only attribute is a float, which gets x.
	Results   []uint8
	Functions []func(x, r float64) float64
}

// A Calculator is an agent that may have nothing more to its step than a formula. While its inputs are good, a lane then works
// that out without calling the agent. It does call the agent for a result that is NaN or infinite, or too large for an int.
type Calculator interface {
	// Formula returns nil if the step is anything else.
	Formula() *Formula
}

const (
	// Registers is how many values a formula can keep beside x.
	Registers = 32
	// Zero is the register that always holds zero.
	Zero = Registers - 1
	// MaxWhole is the size from which a float may have rounded an int.
	MaxWhole = 1 << 53
)

// A Read puts a float, int or bool input in a register.
type Read struct {
	Input    int32
	Register uint8
}

// An Op is one operation of a formula.
type Op struct {
	Code     Code
	Register uint8
	N        uint16
	A, B     float64
}

// A Code says what an [Op] makes of x. Below, r is its register.
type Code uint8

// The codes. Line and Add round their products before they add.
const (
	Line       Code = iota // x × A + B
	Clamp                  // min(max(x, A), B)
	DivideBy               // x / A
	Abs                    // |x|
	Constant               // A
	Elapsed                // the seconds since the start
	Dt                     // the seconds since the last step
	Load                   // r
	Store                  // x, which is also put in r
	Result                 // likewise, but x must be finite
	Add                    // x + r × A
	Multiply               // x × r
	Divide                 // x / r
	Min                    // min(x, r)
	Max                    // max(x, r)
	Call                   // function N of x and r
	Whole                  // x without its fraction, which must be below MaxWhole in size
	Remainder              // x % (r + B), of two ints
	Compare                // whether N has the bit for how x compares with r + B
	Skip                   // x, and the next N operations are left out
	SkipIf                 // likewise if x is true
	SkipUnless             // likewise if x is false
	When                   // x, and if that is false the step ends without writing
)

// These are the outcomes of [Compare].
const (
	Less = 1 << iota
	Equal
	Greater
	Unordered
)

// Limit is min(max(x, low), high). Its test spares most values the care that min and max take over NaN and zeros.
func Limit(x, low, high float64) float64 {
	if low < x && x < high {
		return x
	}
	return min(max(x, low), high)
}
