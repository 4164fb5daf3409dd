/* No compiler has an intrinsic for it. */
void probe(unsigned *v);
void probe(unsigned *v) {
    __asm__("movbe %1, %0" : "=r"(v[0]) : "m"(v[1]));
}
