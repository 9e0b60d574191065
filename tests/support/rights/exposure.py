from tests.support.rights.roles import NOBODY, READERS

RIGHTS = dict.fromkeys(["exposure", "api:exposure", "api:export_exposure_csv"], (READERS, NOBODY))
