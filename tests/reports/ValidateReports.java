import com.pixelmed.validate.DicomSRValidator;

/** PixelMed's own command takes one file, and spends most of its time compiling the templates. */
class ValidateReports {
    public static void main(String[] paths) throws Exception {
        DicomSRValidator validator = new DicomSRValidator();
        for (String path : paths) {
            System.out.println("FILE " + path);
            System.out.println(validator.validate(path));
        }
    }
}
