/* Runs a built-in example through an installed library, and prints the result. */
#include <stdio.h>
#include <weft/weft.h>

int main(void)
{
    weft *simulation = weft_create();
    int failed = weft_load(simulation, "gradient-sync") || weft_run(simulation, 0, NULL, NULL);
    puts(weft_result(simulation) ? weft_result(simulation) : weft_error(simulation));
    weft_free(simulation);
    return failed;
}
