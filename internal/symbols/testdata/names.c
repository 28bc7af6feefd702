// Functions under the names that compilers of C, C++ and Rust give them.
#define FUNCTION(name, symbol) void name(void) __asm__(symbol); void name(void) {}

FUNCTION(cpp, "_ZN6kv_log6Writer9AddRecordEPKcm")
FUNCTION(rust, "_ZN2kv3log6append17h5f1e0c2d9a7b3e48E")
FUNCTION(rust_trait, "_ZN37_$LT$kv..Log$u20$as$u20$kv..Store$GT$4sync17h0a1b2c3d4e5f6789E")
FUNCTION(rust_v0, "_RNvNtCs1234_2kv3wal6rotate")
FUNCTION(clone, "kv_flush.isra.0")
FUNCTION(cold, "kv_flush.cold")

int main(void) { return 0; }
