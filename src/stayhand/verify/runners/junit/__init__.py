"""Any runner that writes JUnit XML, named in `[verify.runners]`. It measures neither coverage nor strength."""
