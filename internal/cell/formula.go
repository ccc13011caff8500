package cell

// A Formula is arithmetic on an agent's float inputs, as a flat list of operations on one value, x. That begins as the first input.
type Formula []Op

// A Calculator is an agent that may have nothing more to its step than to write a formula to its one attribute. A lane then
// works that out without calling the agent. It does call the agent for a result that is NaN or infinite.
type Calculator interface {
	// Formula returns nil if the step is anything else.
	Formula() Formula
}

// Registers is how many values a formula can keep beside x. The first ones begin as the inputs.
const Registers = 16

// An Op is one operation of a formula.
type Op struct {
	Code     Code
	Register uint8
	A, B     float64
}

// A Code says what an [Op] makes of x. Below, r is its register.
type Code uint8

// The codes. Line rounds its product before adding to it.
const (
	Line     Code = iota // x × A + B
	Clamp                // min(max(x, A), B)
	DivideBy             // x / A
	Abs                  // |x|
	Constant             // A
	Load                 // r
	Store                // x, which is also put in r
	Add                  // x + r
	Subtract             // x − r
	Multiply             // x × r
	Divide               // x / r
	Min                  // min(x, r)
	Max                  // max(x, r)
)
