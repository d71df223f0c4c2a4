/* setup.py has MSVC read this first. Before Visual Studio 2022, /fp:precise alone lets it fuse a
   multiplication with an addition, which would change the bits. */
#pragma fp_contract(off)
