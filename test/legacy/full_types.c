// SPDX-License-Identifier: MIT
/* The requests beside OpenSM's ib_types.h, as C or C++. FIRST and SECOND name the two headers. */
#include FIRST
#include SECOND

#include <iba/ibat.h>
#include <iba/ibat_ex.h>

C_ASSERT(sizeof(ib_mad_t) == 24); /* which only the full header has */
C_ASSERT(sizeof(IOCTL_IBAT_MAC_TO_PATH_IN) == 24);
C_ASSERT(sizeof(IOCTL_IBAT_MAC_TO_PATH_OUT) == 64 && __alignof__(IOCTL_IBAT_MAC_TO_PATH_OUT) == 8);

int main(void)
{
	IOCTL_IBAT_MAC_TO_PATH_OUT answer;

	ZeroMemory(&answer, sizeof(answer));
	ib_path_rec_set_sl(&answer.Path, 5);
	return ib_path_rec_sl(&answer.Path) != 5 ||
	       IbatexMacToGid(0, NULL, &answer.Path.dgid) != ERROR_INVALID_PARAMETER;
}
